import { createHash, createPrivateKey, createPublicKey, type KeyObject, X509Certificate } from 'node:crypto';
import { messageOf, QuorateError } from '../model/errors.js';
import type { CertInfo } from '../model/facts/certificate.js';
import { canonicalHost } from '../model/facts/urls.js';
import { keySpecOf } from './keys.js';
import { subjectOf } from './subject.js';

export const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';
export const CLIENT_AUTH = '1.3.6.1.5.5.7.3.2';
const ANY_USAGE = '2.5.29.37.0';

/** The certificates in a file, each in the standard layout. Keys and any other text are left out. */
export function splitPem(text: string): string[] {
  return [...text.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g)].map(([, body = '']) => {
    const lines = body.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
  });
}

/** The first certificate in `pem`. */
export function parseCertificate(pem: string): X509Certificate {
  try {
    return new X509Certificate(splitPem(pem)[0] ?? '');
  } catch (error) {
    throw new QuorateError(
      `Not a PEM certificate: ${messageOf(error)}`,
      'Check the file with: openssl x509 -noout -in FILE',
    );
  }
}

export function describeCertificate(pem: string): CertInfo {
  const certificate = parseCertificate(pem);
  const { CN = [], O = [] } = (certificate.toLegacyObject().subject ?? {}) as Record<string, string | string[]>;
  // Node's `keyUsage` is the extended key usage.
  const usages: string[] = certificate.keyUsage ?? [ANY_USAGE];
  const type = certificate.publicKey.asymmetricKeyType;
  return {
    fingerprint: sha256(certificate.raw),
    keyId: idOf(certificate.publicKey),
    subject: (certificate.subject ?? '').replaceAll('\n', ', '),
    commonName: [CN].flat().at(-1) ?? '',
    organizations: [O].flat(),
    issuer: (certificate.issuer ?? '').replaceAll('\n', ', '),
    isCa: certificate.ca,
    notBefore: new Date(certificate.validFrom).toISOString(),
    notAfter: new Date(certificate.validTo).toISOString(),
    dnsNames: altNames(certificate, 'DNS:'),
    ips: altNames(certificate, 'IP Address:').map(canonicalHost),
    serverAuth: usages.includes(SERVER_AUTH) || usages.includes(ANY_USAGE),
    clientAuth: usages.includes(CLIENT_AUTH) || usages.includes(ANY_USAGE),
    keyType: type === 'rsa' || type === 'ec' ? type : 'other',
    keySpec: keySpecOf(certificate.publicKey),
    subjectDer: subjectOf(certificate.raw),
  };
}

/** By signature alone: two CAs often share a name. */
export function isSignedBy(pem: string, issuerPem: string): boolean {
  return parseCertificate(pem).verify(parseCertificate(issuerPem).publicKey);
}

/** The `keyId` of the certificates that this key belongs to. Nothing if the text holds no key, or an encrypted one. */
export function keyIdOf(privateKeyPem: string): string | undefined {
  const key = parsePrivateKey(privateKeyPem);
  return key && idOf(createPublicKey(key));
}

export function parsePrivateKey(pem: string): KeyObject | undefined {
  try {
    // Without a passphrase, OpenSSL may ask for one on the terminal.
    return createPrivateKey({ key: pem.replace(/^[\ufeff \t]+|[ \t]+$/gm, ''), passphrase: '' });
  } catch {
    return undefined;
  }
}

/** Node writes a name with odd characters as a JSON string, in which commas are escaped. */
function altNames(certificate: X509Certificate, prefix: string): string[] {
  return (certificate.subjectAltName ?? '')
    .split(', ')
    .filter((entry) => entry.startsWith(prefix))
    .map((entry) => entry.slice(prefix.length))
    .map((name) => (name.startsWith('"') ? JSON.parse(name) : name));
}

function idOf(publicKey: KeyObject): string {
  return sha256(publicKey.export({ type: 'spki', format: 'der' }));
}

function sha256(data: Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}
