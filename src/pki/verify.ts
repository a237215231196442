// Checking a certificate that someone else has signed, before it goes to any host.

import { once } from 'node:events';
import { duplexPair } from 'node:stream';
import { connect, createSecureContext, createServer } from 'node:tls';
import { messageOf } from '../model/errors.js';
import type { CertInfo } from '../model/facts/certificate.js';
import { canonicalHost } from '../model/facts/urls.js';
import type { Request } from '../model/tls/leaves.js';
import { covers } from '../model/tls/trust.js';
import { listed } from '../model/words.js';
import { describeCertificate, isSignedBy, keyIdOf } from './inspect.js';
import type { Authority } from './issue.js';

/** How a certificate differs from what was asked for, as the end of a sentence. Further names and usages do no harm. */
export function differenceFrom(request: Request, key: string, leaf: CertInfo): string | undefined {
  if (leaf.keyId !== keyIdOf(key)) return 'is for another key than the one in the request';
  if (leaf.isCa) return "is a CA's, with which a host could sign any other";
  // etcd takes the common name for the user, and may allow peers of one name only.
  if (leaf.commonName !== request.commonName)
    return `has the common name "${leaf.commonName}", and not "${request.commonName}"`;
  const missing = [...request.dnsNames, ...request.ips].filter((name) => !covers(leaf, canonicalHost(name)));
  if (missing.length > 0) return `does not name ${listed(missing)}`;
  const lacking = (['serverAuth', 'clientAuth'] as const).filter((usage) => request[usage] && !leaf[usage]);
  return lacking.length > 0 ? `lacks the usage ${listed(lacking)}` : undefined;
}

/** The CAs among `candidates` that stand above a certificate, the nearest first. All are PEM. */
export function chainAbove(pem: string, candidates: string[]): string[] {
  const cas = candidates.map((text) => ({ text, ...describeCertificate(text) })).filter(({ isCa }) => isCa);
  const chain = new Map([['', pem]]);
  for (const child of chain.values()) {
    const { issuer } = describeCertificate(child);
    for (const ca of cas) if (ca.subject === issuer && isSignedBy(child, ca.text)) chain.set(ca.fingerprint, ca.text);
  }
  return [...chain.values()].slice(1);
}

/**
 * Why TLS would refuse the certificate under these CAs, in OpenSSL's words. A handshake in memory applies all the rules
 * that signatures alone do not show: dates, name constraints, path lengths, and the usages of the CAs.
 */
export async function refusalInHandshake(pair: Authority, ca: string, request: Request): Promise<string | undefined> {
  const secureContext = createSecureContext({ ...pair, ca, allowPartialTrustChain: true });
  const [near, far] = duplexPair();
  try {
    // A server's own options cannot allow a partial chain, but the context that it picks for a name can.
    const server = createServer({
      requestCert: true,
      rejectUnauthorized: false,
      SNICallback: (_, use) => use(null, secureContext),
    });
    const accepted = once(server, 'secureConnection');
    server.on('tlsClientError', (error) => server.emit('error', error)).emit('connection', far);
    const client = connect({
      secureContext,
      socket: near,
      servername: 'etcd',
      rejectUnauthorized: false,
      checkServerIdentity: () => undefined,
    });
    const [[served]] = await Promise.all([accepted, once(client, 'secureConnect')]);
    for (const socket of [client, served]) socket.on('error', () => {});
    const fault =
      (request.serverAuth && client.authorizationError) || (request.clientAuth && served.authorizationError);
    return fault ? String(fault).toLowerCase().replaceAll('_', ' ') : undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    near.destroy();
    far.destroy();
  }
}
