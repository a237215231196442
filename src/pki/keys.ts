import type { KeyObject, webcrypto } from 'node:crypto';
import type { KeySpec } from '../model/facts/certificate.js';

/** By OpenSSL's names. Go's TLS, and so etcd, knows no others. */
const CURVES: Record<string, KeySpec> = {
  prime256v1: { type: 'ec', bits: 256 },
  secp384r1: { type: 'ec', bits: 384 },
  secp521r1: { type: 'ec', bits: 521 },
};
const HASH_FOR_CURVE: Record<number, string> = { 256: 'SHA-256', 384: 'SHA-384', 521: 'SHA-512' };
const RSA_EXPONENT = new Uint8Array([1, 0, 1]);

/** Nothing for a kind of key that quorate can neither make nor sign with. */
export function keySpecOf({ asymmetricKeyType: type, asymmetricKeyDetails: details }: KeyObject): KeySpec | undefined {
  if (type === 'rsa' && details?.modulusLength) return { type, bits: details.modulusLength };
  return type === 'ed25519' ? { type } : CURVES[`${details?.namedCurve}`];
}

/** What Web Crypto takes to make such a key, to import one, and to sign with it. */
export function algorithmOf(spec: KeySpec): webcrypto.EcKeyGenParams | webcrypto.RsaHashedKeyGenParams {
  const algorithms = {
    rsa: { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256', modulusLength: spec.bits, publicExponent: RSA_EXPONENT },
    ec: { name: 'ECDSA', hash: HASH_FOR_CURVE[spec.bits ?? 0], namedCurve: `P-${spec.bits}` },
    ed25519: { name: 'Ed25519' },
  };
  return algorithms[spec.type] as ReturnType<typeof algorithmOf>;
}
