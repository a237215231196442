import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Endpoint } from '../endpoint.js';
import { connectSelfSigned } from '../self-signed.js';
import type { Shell } from '../shell.js';

/** A unix socket that only this user can open. Each connection to it is forwarded through SSH to one endpoint. */
export interface Tunnel {
  path: string;
  /** Why the last connection could not be forwarded. gRPC sees only a reset. */
  failure: unknown;
  close(): void;
}

/** The path of a unix socket has room for about 100 bytes, and quorate adds about 20 to the temporary directory. */
const LONGEST_TMPDIR = 70;

const directories = new Set<string>();
process.once('exit', () => directories.forEach(remove));

function remove(directory: string): void {
  directories.delete(directory);
  rmSync(directory, { recursive: true, force: true });
}

/** With `selfSignedFile`, the tunnel itself speaks TLS, as gRPC cannot be told to accept one certificate alone. */
export async function openTunnel(shell: Shell, { address, port }: Endpoint, selfSignedFile?: string): Promise<Tunnel> {
  const directory = mkdtempSync(join(tmpdir().length < LONGEST_TMPDIR ? tmpdir() : '/tmp', 'quorate-'));
  directories.add(directory);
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
      remove(directory);
    },
  };
  await once(server.listen(tunnel.path), 'listening');
  return tunnel;
}
