import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import type * as X509 from '@peculiar/x509';
import { QuorateError } from '../model/errors.js';
import { DEFAULT_KEY, type Likeness } from '../model/facts/certificate.js';
import { canonicalHost } from '../model/facts/urls.js';
import type { Request } from '../model/tls/leaves.js';
import { CLIENT_AUTH, parseCertificate, parsePrivateKey, SERVER_AUTH } from './inspect.js';
import { algorithmOf, keySpecOf } from './keys.js';
import { newKeys } from './new-keys.js';
import { subjectFor } from './subject.js';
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

export async function createAuthority(request: Likeness & { commonName: string; days: number }): Promise<Authority> {
  const { days, keySpec = DEFAULT_KEY } = request;
  const keys = await newKeys(keySpec);
  const { keyCertSign, cRLSign, digitalSignature } = x509.KeyUsageFlags;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...serialAndDates(days),
    name: nameOf(request),
    keys,
    signingAlgorithm: algorithmOf(keySpec),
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
  const { keySpec = DEFAULT_KEY } = request;
  const keys = await newKeys(keySpec);
  const caKeyId = ca.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const certificate = await x509.X509CertificateGenerator.create({
    ...serialAndDates(request.days, ca.notAfter),
    ...signer,
    subject: nameOf(request),
    // Go compares the issuer byte for byte, so the name must not pass through a string.
    issuer: ca.subjectName,
    publicKey: keys.publicKey,
    extensions: [
      ...extensionsFor(request),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ...(caKeyId ? [new x509.AuthorityKeyIdentifierExtension(caKeyId)] : []),
    ],
  });
  return toPem(certificate, keys.privateKey);
}

/** A new key, and a request for a CA elsewhere to sign. */
export async function createRequest(request: Request): Promise<{ csr: string; key: string }> {
  const { keySpec = DEFAULT_KEY } = request;
  const keys = await newKeys(keySpec);
  const csr = await x509.Pkcs10CertificateRequestGenerator.create({
    name: nameOf(request),
    keys,
    signingAlgorithm: algorithmOf(keySpec),
    extensions: extensionsFor(request),
  });
  const { cert, key } = toPem(csr, keys.privateKey);
  return { csr: cert, key };
}

function extensionsFor(request: Request): X509.Extension[] {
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
  // The cipher suites without forward secrecy encrypt to an RSA key.
  const { digitalSignature, keyEncipherment } = x509.KeyUsageFlags;
  const keyUsages = request.keySpec?.type === 'rsa' ? digitalSignature | keyEncipherment : digitalSignature;
  return [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(keyUsages, true),
    ...(usages.length > 0 ? [new x509.ExtendedKeyUsageExtension(usages)] : []),
    ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
  ];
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
  const spec = keySpecOf(key);
  if (!spec) throw refusal('its key is not RSA, Ed25519, P-256, P-384 or P-521', renew);
  const signingAlgorithm = algorithmOf(spec);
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

function nameOf(request: Parameters<typeof subjectFor>[0]): X509.Name {
  return new x509.Name(subjectFor(request));
}

function toPem(certificate: X509.X509Certificate | X509.Pkcs10CertificateRequest, key: webcrypto.CryptoKey): Authority {
  return {
    cert: `${certificate.toString('pem')}\n`,
    key: `${KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' })}`,
  };
}
