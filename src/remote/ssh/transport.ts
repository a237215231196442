import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import { ConnectError } from '../errors.js';
import { sh } from '../quote.js';
import type { SshConfig } from './config.js';

const KEPT_ERROR_CHARS = 2000;
/** How long the error output of a proxy is still read after it has exited. */
const DRAIN_MS = 50;
/** How long a proxy is given to exit, and say why, after its connection has failed. */
const PROXY_EXIT_MS = 200;

/** The bytes to and from a host's sshd. */
export interface Transport {
  socket: Duplex;
  /** The error for a connection that failed before the login, with what the proxy had to say. */
  failure(reason: string, cause: unknown): Promise<ConnectError>;
}

export function openTransport(config: SshConfig): Transport {
  const [program, ...args] = config.proxy ?? [];
  const where = `${config.name}: no SSH connection to ${config.hostname} port ${config.port}`;
  const compare = sh`Compare with: ssh ${config.args} true`;
  if (!program) {
    const fix = `Check that the host is up, and ansible_host and ansible_port. ${compare}`;
    return {
      socket: connect({ host: config.hostname, port: config.port, noDelay: true }),
      failure: async (reason, cause) => new ConnectError('network', `${where}: ${reason}`, fix, { cause }),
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
      const fix = `Check the jump host or ProxyCommand: it has to connect without asking anything. ${compare}`;
      return new ConnectError(kindOf(said), `${where} through the proxy: ${said.trim() || reason}`, fix, { cause });
    },
  };
}

function kindOf(proxyErrors: string): ConnectError['kind'] {
  if (/Host key verification failed/.test(proxyErrors)) return 'host-key';
  if (/Permission denied \(/.test(proxyErrors)) return 'login';
  return 'network';
}
