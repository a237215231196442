/** What is known about a certificate. It holds no secret. */
export interface CertInfo {
  /** SHA-256 of the certificate, in hex. */
  fingerprint: string;
  /** SHA-256 of the public key (SPKI DER), in hex. */
  keyId: string;
  subject: string;
  commonName: string;
  organizations: string[];
  issuer: string;
  isCa: boolean;
  /** ISO 8601. */
  notBefore: string;
  notAfter: string;
  dnsNames: string[];
  /** Canonical: IPv6 as a URL prints it, without the brackets. */
  ips: string[];
  /** Both are true for a certificate without extended key usages. */
  serverAuth: boolean;
  clientAuth: boolean;
  keyType: 'rsa' | 'ec' | 'other';
}
