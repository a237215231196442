import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { BlockList, connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { NodeSSH } from 'node-ssh';
import { messageOf } from '../../model/errors.js';
import { hostPort } from '../../model/facts/urls.js';
import { seconds, within } from '../deadline.js';
import { ForwardError } from '../errors.js';
import type { SshConfig } from './config.js';

/** Reasons for a failed channel, from RFC 4254. */
const PROHIBITED = 1;
const CONNECT_FAILED = 2;

/** Addresses that mean another machine on the operator's side than on the host's. */
const LOCAL = new BlockList();
LOCAL.addSubnet('127.0.0.0', 8);
LOCAL.addSubnet('0.0.0.0', 8);
LOCAL.addSubnet('169.254.0.0', 16);
LOCAL.addSubnet('::', 127, 'ipv6');
LOCAL.addSubnet('fe80::', 10, 'ipv6');

/** A TCP connection that the host opens. Where its sshd forbids that, this machine opens it, unless `hostOnly`. */
export async function forward(
  ssh: NodeSSH,
  config: SshConfig,
  address: string,
  port: number,
  ms: number,
  hostOnly: boolean,
): Promise<Duplex> {
  const target = hostPort({ host: address, port });
  const failure = (kind: ForwardError['kind'], why: string, fix: string, cause?: unknown): ForwardError =>
    new ForwardError(kind, `${config.name} cannot connect to ${target}: ${why}`, fix, { cause });
  const network = `Check that ${address} is up, and that no firewall blocks port ${port}.`;
  const opening = openChannel(ssh, address, port);
  try {
    const channel = await within(ms, opening, () => failure('timeout', `timed out after ${seconds(ms)}`, network));
    // ssh2 frees a channel only once it has been read to its end.
    const destroy = channel.destroy.bind(channel);
    channel.destroy = (): Duplex => destroy().unpipe().resume();
    return channel.on('error', () => {});
  } catch (error) {
    opening.then((late) => late.resume().destroy()).catch(() => {});
    if (error instanceof ForwardError) throw error;
    const { reason } = error as { reason?: number };
    const why = messageOf(error)
      .replace(/^.*open failure: /, '')
      .toLowerCase();
    if (reason === CONNECT_FAILED) {
      if (/refused/.test(why)) throw failure('refused', why, `Check that etcd runs and listens on ${target}.`, error);
      throw failure(/timed out/.test(why) ? 'timeout' : 'unreachable', why, network, error);
    }
    if (reason !== PROHIBITED) {
      throw failure(
        'disconnected',
        'the SSH connection was lost',
        `Check that ${config.name} is up, then run again.`,
        error,
      );
    }
  }
  try {
    if (hostOnly) throw new Error('the connection must come from the host');
    if (config.proxy) throw new Error('the host is behind a proxy');
    return await connectDirectly(address, port, ms);
  } catch (error) {
    throw failure(
      'prohibited',
      `its sshd prohibits forwarding, and there is no direct way from this machine (${messageOf(error)})`,
      `Set "AllowTcpForwarding local" for ${config.user} in sshd_config, and lift any PermitOpen or no-port-forwarding; ` +
        'or run quorate on a machine that reaches that port.',
      error,
    );
  }
}

/** This is async so that it rejects on a connection that is already lost, where node-ssh would throw at once. */
async function openChannel(ssh: NodeSSH, address: string, port: number): Promise<Duplex> {
  return ssh.forwardOut('127.0.0.1', 0, address, port);
}

async function connectDirectly(name: string, port: number, ms: number): Promise<Duplex> {
  const late = (): Error => new Error(`timed out after ${seconds(ms)}`);
  const { address, family } = await within(ms, lookup(name), late);
  if (LOCAL.check(address, family === 6 ? 'ipv6' : 'ipv4'))
    throw new Error(`${address} is a loopback or link-local address`);
  const socket = connect({ host: address, port, noDelay: true }).on('error', () => {});
  try {
    await within(ms, once(socket, 'connect'), late);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
