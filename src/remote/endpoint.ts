import { checkServerIdentity, createSecureContext, type PeerCertificate, type SecureContext } from 'node:tls';
import { parseUrl } from '../model/facts/urls.js';
import { memo } from '../model/memo.js';
import { EtcdError } from './errors.js';

/** PEM texts. */
export interface Credentials {
  ca: string;
  cert?: string;
  key?: string;
  /** The name or IP to check the server's certificate against. Defaults to the URL's host. */
  verifyAs?: string;
  /** Under `auto-tls`: the path on the host of the one certificate to accept, in place of `ca` and a name. */
  selfSignedFile?: string;
}

export interface Endpoint {
  address: string;
  port: number;
  secure: boolean;
}

export function parseEndpoint(url: string): Endpoint {
  const { scheme, host, port } = parseUrl(url);
  if (scheme !== 'http' && scheme !== 'https') {
    throw new EtcdError(
      'unreachable',
      `${url} is not an http or https URL`,
      'Give etcd a URL such as https://HOST:2379.',
    );
  }
  return { address: host, port, secure: scheme === 'https' };
}

const contexts = new Map<string, SecureContext>();

/** Like etcd, and unlike OpenSSL, this trusts an intermediate CA without its root. */
export function secureContext({ ca, cert, key }: Partial<Credentials>): SecureContext {
  const options = { ca, cert, key, allowPartialTrustChain: true };
  return memo(contexts, JSON.stringify(options), () => createSecureContext(options));
}

/** Checks a server's certificate against the name that is meant, rather than the tunnel's. */
export function identityCheck(name: string): (tunnel: string, certificate: PeerCertificate) => Error | undefined {
  return (_tunnel, certificate) => checkServerIdentity(name, certificate);
}

/** The readable part of an OpenSSL error, and whose certificate it is about. */
export function tlsReason(message: string): string {
  const reason = /SSL routines:[^:]*:([^:]+)/.exec(message)?.[1] ?? message.trim();
  if (/ alert .*(certificate|unknown ca)/.test(reason)) return `the server rejected the client certificate (${reason})`;
  if (/issuer certificate|unable to verify|self.signed|signature failure/.test(reason)) {
    return `the server's certificate is not from the trusted CA (${reason})`;
  }
  return /certificate has expired|not yet valid/.test(reason) ? `the server's ${reason}` : reason;
}
