import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { EtcdError } from './errors.js';

/** PEM texts. */
export interface Credentials {
  ca: string;
  cert?: string;
  key?: string;
  /** The name or IP to check the server's certificate against. Defaults to the URL's host. */
  verifyAs?: string;
}

export interface Endpoint {
  address: string;
  port: number;
  secure: boolean;
}

export function parseEndpoint(url: string): Endpoint {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !['http:', 'https:'].includes(parsed.protocol)) {
    throw new EtcdError(
      'unreachable',
      `${url} is not an http or https URL`,
      'Give etcd a URL such as https://HOST:2379.',
    );
  }
  const secure = parsed.protocol === 'https:';
  return { address: parsed.hostname.replace(/^\[|\]$/g, ''), port: Number(parsed.port || (secure ? 443 : 80)), secure };
}

/** Checks a server's certificate against the name that is meant, rather than the tunnel's. */
export function identityCheck(name: string): (tunnel: string, certificate: PeerCertificate) => Error | undefined {
  return (_tunnel, certificate) => checkServerIdentity(name, certificate);
}

/** The readable part of an OpenSSL error. */
export function tlsReason(message: string): string {
  return /SSL routines:[^:]*:([^:]+)/.exec(message)?.[1] ?? message.trim();
}
