import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Endpoint } from '../endpoint.js';
import { privateDirectory, removePrivateDirectory } from '../private-directory.js';
import { connectSelfSigned } from '../self-signed.js';
import type { Shell } from '../shell.js';

/** A unix socket that only this user can open. Each connection to it is forwarded through SSH to one endpoint. */
export interface Tunnel {
  path: string;
  /** Why the last connection could not be forwarded. gRPC sees only a reset. */
  failure: unknown;
  close(): void;
}

/** With `selfSignedFile`, the tunnel itself speaks TLS, as gRPC cannot be told to accept one certificate alone. */
export async function openTunnel(shell: Shell, { address, port }: Endpoint, selfSignedFile?: string): Promise<Tunnel> {
  const directory = privateDirectory();
  const sockets = new Set<Socket>();

  const carry = async (local: Socket): Promise<void> => {
    sockets.add(local.unref());
    local.on('error', () => {}).once('close', () => sockets.delete(local));
    try {
      const forwarded = await shell.forward(address, port);
      if (local.destroyed) forwarded.destroy();
      local.once('close', () => forwarded.destroy());
      const remote = selfSignedFile ? await connectSelfSigned(shell, forwarded, selfSignedFile, ['h2']) : forwarded;
      tunnel.failure = undefined;
      remote.on('error', () => local.destroy());
      remote.once('close', () => local.end());
      local.pipe(remote).pipe(local);
    } catch (error) {
      tunnel.failure = error;
      local.destroy();
    }
  };
  const server = createServer((local) => void carry(local)).unref();
  const tunnel: Tunnel = {
    path: join(directory, 'etcd'),
    failure: undefined,
    close(): void {
      server.close();
      for (const socket of sockets) socket.destroy();
      removePrivateDirectory(directory);
    },
  };
  await once(server.listen(tunnel.path), 'listening');
  return tunnel;
}
