import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { BlockList, connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../model/errors.js';
import { hostPort } from '../../model/facts/urls.js';
import { seconds, within } from '../deadline.js';
import { ForwardError } from '../errors.js';
import type { SshConfig } from './config.js';
import { type Link, NotOpened } from './link.js';

/** Addresses that mean another machine on the operator's side than on the host's. */
const LOCAL = new BlockList();
LOCAL.addSubnet('127.0.0.0', 8);
LOCAL.addSubnet('0.0.0.0', 8);
LOCAL.addSubnet('169.254.0.0', 16);
LOCAL.addSubnet('::', 127, 'ipv6');
LOCAL.addSubnet('fe80::', 10, 'ipv6');

/** A TCP connection that the host opens. Where its sshd forbids that, this machine opens it, unless `hostOnly`. */
export async function forward(
  link: Link,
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
  const giveUp = new AbortController();
  const opening = link.dial(address, port, giveUp.signal);
  try {
    return await within(ms, opening, () => failure('timeout', `timed out after ${seconds(ms)}`, network));
  } catch (error) {
    giveUp.abort();
    opening.then((late) => late.resume().destroy()).catch(() => {});
    if (error instanceof ForwardError) throw error;
    if (!(error instanceof NotOpened)) {
      const fix = `Check that ${config.name} is up, then run again.`;
      throw failure('disconnected', 'the SSH connection was lost', fix, error);
    }
    if (error.tried) {
      const why = error.message.toLowerCase();
      if (/refused/.test(why)) throw failure('refused', why, `Check that etcd runs and listens on ${target}.`, error);
      throw failure(/timed out/.test(why) ? 'timeout' : 'unreachable', why, network, error);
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
