import { createHash } from 'node:crypto';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { messageOf } from '../model/errors.js';
import { seconds, within } from './deadline.js';
import { type Credentials, identityCheck, parseEndpoint, secureContext, tlsReason } from './endpoint.js';
import type { Shell } from './shell.js';

export type Handshake = { ok: true; fingerprint: string } | { ok: false; reason: string };

const HANDSHAKE_MS = 3000;
/** The connection preface, and an empty SETTINGS frame. */
const HTTP2_GREETING = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0';

/** Tries a new mutual-TLS connection from the host. The fingerprint is that of the certificate that the server shows. */
export async function handshake(
  shell: Shell,
  url: string,
  credentials: Credentials,
  timeoutMs = HANDSHAKE_MS,
): Promise<Handshake> {
  const attempt = async (http2: boolean): Promise<string | undefined> => {
    const { address, port } = parseEndpoint(url);
    const tunnel = await shell.forward(address, port);
    const late = (): Error => new Error(`no answer in ${seconds(timeoutMs)}`);
    return within(timeoutMs, greet(tunnel, address, credentials, http2), late).finally(() => tunnel.destroy());
  };
  try {
    // The peer port hangs up on HTTP/2, and a port that serves gRPC alone may hang up on anything else.
    const fingerprint = (await attempt(false)) ?? (await attempt(true));
    if (fingerprint) return { ok: true, fingerprint };
    return { ok: false, reason: 'the server hung up: it does not accept this certificate from this address' };
  } catch (error) {
    return { ok: false, reason: tlsReason(messageOf(error)) };
  }
}

/** Resolves with the server's fingerprint once it answers, or with nothing if it hangs up after the handshake. */
function greet(tunnel: Duplex, address: string, credentials: Credentials, http2: boolean): Promise<string | undefined> {
  const name = credentials.verifyAs ?? address;
  return new Promise((resolve, reject) => {
    const socket = connect({
      socket: tunnel,
      secureContext: secureContext(credentials),
      servername: isIP(name) ? undefined : name,
      checkServerIdentity: identityCheck(name),
      ALPNProtocols: http2 ? ['h2'] : undefined,
    });
    socket.on('error', reject);
    socket.once('secureConnect', () => {
      const fingerprint = createHash('sha256').update(socket.getPeerCertificate().raw).digest('hex');
      // TLS 1.3, and etcd's check of a peer's address, reject a client only after the handshake. An answer is the proof.
      socket.write(http2 ? HTTP2_GREETING : 'GET /version HTTP/1.0\r\n\r\n');
      socket.once('data', () => resolve(fingerprint));
      for (const event of ['end', 'close']) socket.once(event, () => resolve(undefined));
    });
  });
}
