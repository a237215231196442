/** The type of a key, and the size of its modulus or its NIST curve. */
export interface KeySpec {
  type: 'rsa' | 'ec' | 'ed25519';
  bits?: number;
}

/** What a new certificate takes over from the one that it replaces, or is modelled on. */
export interface Likeness {
  /** Absent for a kind of key that etcd's TLS cannot use. */
  keySpec?: KeySpec;
  /** The subject in base64. A new certificate has all of it but the common name. */
  subjectDer?: string;
}

/** What is known about a certificate. It holds no secret. */
export interface CertInfo extends Likeness {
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

/** For a certificate that has no model. */
export const DEFAULT_KEY: KeySpec = { type: 'ec', bits: 256 };
/** Today's TLS libraries refuse smaller RSA keys. */
const LEAST_RSA_BITS = 2048;

export function likenessOf(model: CertInfo | undefined): Likeness {
  // Facts that an older release gathered give a key's type alone.
  if (model?.keyType !== 'rsa') return { keySpec: model?.keySpec, subjectDer: model?.subjectDer };
  const bits = Math.max(model.keySpec?.bits ?? 0, LEAST_RSA_BITS);
  return { keySpec: { type: 'rsa', bits }, subjectDer: model.subjectDer };
}

export function keyTypeOf({ type }: KeySpec = DEFAULT_KEY): CertInfo['keyType'] {
  return type === 'ed25519' ? 'other' : type;
}
