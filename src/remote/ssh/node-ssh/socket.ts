import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import type { ConnectError } from '../../errors.js';
import type { SshConfig } from '../config.js';
import { noConnection } from '../refusals.js';

const KEPT_ERROR_CHARS = 2000;
/** How long the error output of a proxy is still read after it has exited. */
const DRAIN_MS = 50;
/** How long a proxy is given to exit, and say why, after its connection has failed. */
const PROXY_EXIT_MS = 200;

/** The bytes to and from a host's sshd. */
export interface HostSocket {
  socket: Duplex;
  /** The error for a connection that failed before the login, with what the proxy had to say. */
  failure(reason: string, cause: unknown): Promise<ConnectError>;
}

export function openSocket(config: SshConfig): HostSocket {
  const [program, ...args] = config.proxy ?? [];
  if (!program) {
    return {
      socket: connect({ host: config.hostname, port: config.port, noDelay: true }),
      failure: async (reason, cause) => noConnection(config, reason, '', cause),
    };
  }

  // Ctrl-C goes to the whole process group, and the step that is under way still needs the proxy.
  const proxy = spawn('/bin/sh', ['-c', `trap '' INT HUP; exec "$0" "$@"`, program, ...args]);
  let said = '';
  proxy.stderr.on('data', (chunk) => {
    said = (said + chunk).slice(-KEPT_ERROR_CHARS);
  });
  const socket = Duplex.from({ readable: proxy.stdout, writable: proxy.stdin });
  const gone = new Promise((resolve) => proxy.once('close', resolve).once('error', resolve));
  proxy.on('error', (error) => socket.destroy(error));
  socket.once('close', () => proxy.kill());
  // A proxy's own children, such as a ControlPersist master, may hold this pipe for ever.
  proxy.once('exit', () => setTimeout(() => proxy.stderr.destroy(), DRAIN_MS).unref());
  return {
    socket,
    async failure(reason, cause): Promise<ConnectError> {
      await Promise.race([gone, new Promise((resolve) => setTimeout(resolve, PROXY_EXIT_MS))]);
      return noConnection(config, reason, said, cause);
    },
  };
}
