import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import type * as X509 from '@peculiar/x509';
import { QuorateError } from '../model/errors.js';
import { canonicalHost } from '../model/facts/urls.js';
import type { Request } from '../model/tls/leaves.js';
import { CLIENT_AUTH, parseCertificate, parsePrivateKey, SERVER_AUTH } from './inspect.js';
import { x509 } from './x509.js';

/** A certificate and its private key, as PEM. */
export interface Authority {
  cert: string;
  key: string;
}

export interface CertificateRequest extends Request {
  days: number;
}

const HOUR_MS = 3_600_000;
const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const CURVES: Record<string, typeof P256> = {
  prime256v1: P256,
  secp384r1: { name: 'ECDSA', namedCurve: 'P-384', hash: 'SHA-384' },
  secp521r1: { name: 'ECDSA', namedCurve: 'P-521', hash: 'SHA-512' },
};

export async function createAuthority({ commonName, days }: { commonName: string; days: number }): Promise<Authority> {
  const keys = await newKeys();
  const { keyCertSign, cRLSign, digitalSignature } = x509.KeyUsageFlags;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...serialAndDates(days),
    name: nameOf(commonName, []),
    keys,
    signingAlgorithm: P256,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(keyCertSign | cRLSign | digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return toPem(certificate, keys.privateKey);
}

export async function issueCertificate(
  authority: Authority,
  request: CertificateRequest,
): Promise<{ cert: string; key: string }> {
  const ca = new x509.X509Certificate(parseCertificate(authority.cert).raw);
  const signer = await signerOf(authority, ca);
  const keys = await newKeys();
  const odd =
    request.ips.find((ip) => !isIP(ip) || ip.includes('%')) ??
    request.dnsNames.find((name) => !/^[\w*.-]+$/.test(name));
  if (odd !== undefined) {
    throw new QuorateError(
      `${JSON.stringify(odd)} cannot be a name in a certificate`,
      'Use an IP address or an ASCII host name.',
    );
  }
  const names = [
    ...request.dnsNames.map((value) => ({ type: 'dns' as const, value })),
    ...request.ips.map((ip) => ({ type: 'ip' as const, value: canonicalHost(ip) })),
  ];
  const usages = [...(request.serverAuth ? [SERVER_AUTH] : []), ...(request.clientAuth ? [CLIENT_AUTH] : [])];
  const caKeyId = ca.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const certificate = await x509.X509CertificateGenerator.create({
    ...serialAndDates(request.days, ca.notAfter),
    ...signer,
    subject: nameOf(request.commonName, request.organizations),
    // Go compares the issuer byte for byte, so the name must not pass through a string.
    issuer: ca.subjectName,
    publicKey: keys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ...(usages.length > 0 ? [new x509.ExtendedKeyUsageExtension(usages)] : []),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ...(caKeyId ? [new x509.AuthorityKeyIdentifierExtension(caKeyId)] : []),
    ],
  });
  return toPem(certificate, keys.privateKey);
}

async function signerOf(
  authority: Authority,
  ca: X509.X509Certificate,
): Promise<{ signingKey: webcrypto.CryptoKey; signingAlgorithm: webcrypto.Algorithm }> {
  const refusal = (why: string, fix: string): QuorateError =>
    new QuorateError(`The CA "${ca.subject}" cannot sign: ${why}`, fix);
  const renew = 'Replace the CA with: quorate apply redeploy-ca';
  const key = parsePrivateKey(authority.key);
  if (!key)
    throw refusal(
      'its key is encrypted, or not PEM',
      'Point etcd_ca_key_file at a copy made with: openssl pkey -in KEY',
    );
  if (!parseCertificate(authority.cert).checkPrivateKey(key)) {
    throw refusal('the key belongs to another certificate', "Point etcd_ca_key_file at this CA's own key.");
  }
  if (ca.notAfter.getTime() <= Date.now()) throw refusal(`it expired on ${ca.notAfter.toISOString()}`, renew);
  const others: Record<string, { name: string; hash?: string }> = {
    rsa: { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' },
    ed25519: { name: 'Ed25519' },
  };
  const signingAlgorithm = CURVES[`${key.asymmetricKeyDetails?.namedCurve}`] ?? others[`${key.asymmetricKeyType}`];
  if (!signingAlgorithm) throw refusal('its key is not RSA, Ed25519, P-256, P-384 or P-521', renew);
  const der = key.export({ type: 'pkcs8', format: 'der' });
  return {
    signingAlgorithm,
    signingKey: await webcrypto.subtle.importKey('pkcs8', der, signingAlgorithm, false, ['sign']),
  };
}

/** Backdated, so that a host whose clock is behind accepts the certificate at once. */
function serialAndDates(days: number, limit?: Date): { serialNumber: string; notBefore: Date; notAfter: Date } {
  const end = Math.min(Date.now() + days * 24 * HOUR_MS, limit?.getTime() ?? Number.POSITIVE_INFINITY);
  return {
    serialNumber: `01${randomBytes(16).toString('hex')}`,
    notBefore: new Date(Date.now() - HOUR_MS),
    notAfter: new Date(end),
  };
}

/** Typed values, because the library reads `#`, quotes and backslashes in plain strings as syntax. */
function nameOf(commonName: string, organizations: string[]): X509.Name {
  const parts = [...organizations.map((name) => ({ O: [{ utf8String: name }] })), { CN: [{ utf8String: commonName }] }];
  return new x509.Name(parts as X509.JsonNameParams);
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(P256, true, ['sign', 'verify']);
}

function toPem(certificate: X509.X509Certificate, key: webcrypto.CryptoKey): Authority {
  return {
    cert: `${certificate.toString('pem')}\n`,
    key: `${KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' })}`,
  };
}
