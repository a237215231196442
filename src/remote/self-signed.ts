import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { connect, type TLSSocket } from 'node:tls';
import { EtcdError } from './errors.js';
import { readFile } from './files.js';
import type { Shell } from './shell.js';

/**
 * TLS to a port under `auto-tls`, where etcd has made its own certificate. No CA vouches for that, it may name nothing
 * but 0.0.0.0, and etcd goes on using it after it expires. So the server must show the very one that is in `file` on
 * the host. The file is read each time, as a joiner has none until it starts.
 */
export async function connectSelfSigned(
  shell: Shell,
  tunnel: Duplex,
  file: string,
  protocols?: string[],
): Promise<TLSSocket> {
  const socket = connect({ socket: tunnel, rejectUnauthorized: false, ALPNProtocols: protocols });
  try {
    const [, pem] = await Promise.all([once(socket, 'secureConnect'), readFile(shell, file)]);
    if (fingerprintOf(pem) === socket.getPeerCertificate().fingerprint256) return socket;
    throw new EtcdError(
      'tls',
      `${shell.host}: TLS failed: etcd does not show the certificate that auto-tls keeps in ${file}`,
      `If that file was changed or deleted after etcd started, restart etcd on ${shell.host}.`,
    );
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Null, which no server's fingerprint equals, if the file is missing or damaged. */
function fingerprintOf(pem: Buffer | undefined): string | null {
  try {
    return pem ? new X509Certificate(pem).fingerprint256 : null;
  } catch {
    return null;
  }
}
