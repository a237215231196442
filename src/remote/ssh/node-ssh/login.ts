import { NodeSSH, SSHError } from 'node-ssh';
import type { AnyAuthMethod, AuthenticationType } from 'ssh2';
import type { Connection } from '../../../model/connection.js';
import { messageOf } from '../../../model/errors.js';
import { seconds, within } from '../../deadline.js';
import { ConnectError } from '../../errors.js';
import type { SshConfig } from '../config.js';
import { KEEPALIVE_MS, type Link, LOGIN_MS, MISSED_KEEPALIVES } from '../link.js';
import { type Identity, loginMethods, readIdentities, unlock } from './identities.js';
import { checkHostKey, hostKeyAlgorithms, knownKeys } from './known-hosts.js';
import { NodeSshLink } from './link.js';
import { loginFailure } from './login-failure.js';
import { openSocket } from './socket.js';

/** The host offers no key exchange, cipher or type of host key that node-ssh has. */
export class NoCommonAlgorithm extends ConnectError {}

const CLOSED = 'the connection was closed';

/** Logs in. A passphrase is asked for only once all that needs none has failed. */
export async function logIn(connection: Connection, config: SshConfig, timeoutMs: number): Promise<Link> {
  const identities = await readIdentities(config);
  let link = await attempt(connection, config, identities, timeoutMs);
  for (const identity of identities) {
    if (!link && (await unlock(identity))) link = await attempt(connection, config, identities, timeoutMs);
  }
  if (!link) throw await loginFailure(connection, config, identities);
  return link;
}

/** Resolves with nothing if the host rejects the login. */
async function attempt(
  connection: Connection,
  config: SshConfig,
  identities: Identity[],
  timeoutMs: number,
): Promise<Link | undefined> {
  const known = await knownKeys(config);
  const methods = loginMethods(connection, config, identities);
  const { socket, failure } = openSocket(config);
  let distrust: ConnectError | undefined;
  let keyShown = false;
  let onKey = (): void => {};
  const greeted = new Promise<void>((resolve) => (onKey = resolve));

  const ssh = new NodeSSH();
  const ready = ssh.connect({
    sock: socket,
    username: config.user,
    // The greeting and the login each have a deadline of their own, below.
    readyTimeout: 0,
    keepaliveInterval: KEEPALIVE_MS,
    keepaliveCountMax: MISSED_KEEPALIVES,
    algorithms: { serverHostKey: hostKeyAlgorithms(known) },
    // Never make this async: ssh2 would take the promise for a yes, and accept every key.
    hostVerifier: (key: Buffer): boolean => {
      distrust = checkHostKey(config, known, key);
      // ssh2 asks again whenever the connection is rekeyed, and a key that was new must then count as known.
      if (!distrust) known.push({ file: '', line: 0, marker: undefined, type: '', key });
      keyShown = true;
      onKey();
      return !distrust;
    },
    authHandler: (allowed: AuthenticationType[] | null, _partial: unknown, next: (method: AnyAuthMethod) => void) => {
      const at = methods.findIndex(({ type }) => allowed?.includes(type === 'agent' ? 'publickey' : type) ?? true);
      next((at < 0 ? false : methods.splice(at, 1)[0]) as AnyAuthMethod);
    },
  });
  // node-ssh stops listening for errors after the login, and an error with no listener would end the process.
  const client = ssh.connection?.on('error', () => {});
  try {
    await within(timeoutMs, Promise.race([greeted, ready]), () => new Error(`no answer in ${seconds(timeoutMs)}`));
    await within(LOGIN_MS, ready, () => new Error(`the login did not finish in ${seconds(LOGIN_MS)}`));
    if (!client) throw new Error(CLOSED);
    return new NodeSshLink(ssh, client, socket);
  } catch (error) {
    socket.destroy();
    if (distrust) throw distrust;
    const reason = reasonOf(error);
    if ((error as { level?: string }).level === 'agent') {
      const message = `${config.name}: the SSH agent would not sign: ${reason}`;
      throw new ConnectError('login', message, 'Unlock the agent, or name a key with --private-key.', { cause: error });
    }
    if (/no matching/.test(reason)) {
      const message = `${config.name}: the host needs an SSH algorithm that node-ssh lacks (${reason})`;
      throw new NoCommonAlgorithm('network', message, 'Unset quorate_ssh_transport, or set it to openssh.');
    }
    if (keyShown && /authentication/i.test(reason)) return undefined;
    throw await failure(reason, error);
  }
}

function reasonOf(error: unknown): string {
  // node-ssh reports a connection that closed before the login as a timeout, which would mislead.
  if (error instanceof SSHError) return CLOSED;
  // When every address of a name fails, Node gives an error with a code and no message.
  return messageOf(error) || String((error as NodeJS.ErrnoException).code);
}
