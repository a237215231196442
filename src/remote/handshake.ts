import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { messageOf } from '../model/errors.js';
import { seconds, within } from './deadline.js';
import { type Credentials, identityCheck, parseEndpoint, tlsReason } from './endpoint.js';
import type { Shell } from './shell.js';

export type Handshake = { ok: true; fingerprint: string } | { ok: false; reason: string };

/** Tries a new mutual-TLS connection from the host. The fingerprint is that of the certificate that the server shows. */
export async function handshake(
  shell: Shell,
  url: string,
  credentials: Credentials,
  timeoutMs = 3000,
): Promise<Handshake> {
  let tunnel: Duplex | undefined;
  try {
    const { address, port } = parseEndpoint(url);
    tunnel = await shell.forward(address, port);
    const late = (): Error => new Error(`no answer in ${seconds(timeoutMs)}`);
    return { ok: true, fingerprint: await within(timeoutMs, greet(tunnel, address, credentials), late) };
  } catch (error) {
    return { ok: false, reason: tlsReason(messageOf(error)) };
  } finally {
    tunnel?.destroy();
  }
}

function greet(tunnel: Duplex, address: string, { ca, cert, key, verifyAs = address }: Credentials): Promise<string> {
  return new Promise((resolve, reject) => {
    const servername = isIP(verifyAs) ? undefined : verifyAs;
    const socket = connect({ socket: tunnel, ca, cert, key, servername, checkServerIdentity: identityCheck(verifyAs) });
    socket.on('error', reject);
    socket.once('close', () =>
      reject(new Error('the server hung up: it does not accept this certificate from this address')),
    );
    socket.once('secureConnect', () => {
      const fingerprint = new X509Certificate(socket.getPeerCertificate().raw).fingerprint256;
      // TLS 1.3, and etcd's check of a peer's address, reject a client only after the handshake. An answer is the proof.
      socket.write('GET /version HTTP/1.0\r\n\r\n');
      socket.once('data', () => resolve(fingerprint.replaceAll(':', '').toLowerCase()));
    });
  });
}
