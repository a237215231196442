import type { Duplex } from 'node:stream';
import { type AnyAuthMethod, type AuthenticationType, Client } from 'ssh2';
import { messageOf } from '../../model/errors.js';
import { seconds, within } from '../deadline.js';
import { ConnectError } from '../errors.js';
import type { Connection } from '../shell.js';
import type { SshConfig } from './config.js';
import { type Identity, loginMethods, readIdentities, unlock } from './identities.js';
import { checkHostKey, hostKeyAlgorithms, knownKeys } from './known-hosts.js';
import { loginFailure } from './login-failure.js';
import { openTransport } from './transport.js';

export interface Link {
  client: Client;
  socket: Duplex;
}

/** A host that has shown its key is alive, and may take this long over DNS or PAM. */
export const LOGIN_MS = 20_000;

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
  const { socket, failure } = openTransport(config);
  const client = new Client();
  // The listener for errors stays: one after the login would otherwise end the process. The shell notices the close.
  const ready = new Promise<void>((resolve, reject) => {
    client.on('ready', resolve).on('error', reject);
    client.on('close', () => reject(new Error('the connection was closed')));
  });
  let distrust: ConnectError | undefined;
  let keyShown = false;
  let onKey = (): void => {};
  const greeted = new Promise<void>((resolve) => (onKey = resolve));

  client.connect({
    sock: socket,
    username: config.user,
    readyTimeout: 0,
    keepaliveInterval: 2000,
    keepaliveCountMax: 3,
    algorithms: { serverHostKey: hostKeyAlgorithms(known) },
    // Never make this async: ssh2 takes a promise for a yes.
    hostVerifier: (key: Buffer): boolean => {
      distrust = checkHostKey(config, known, key);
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
  try {
    await within(timeoutMs, Promise.race([greeted, ready]), () => new Error(`no answer in ${seconds(timeoutMs)}`));
    await within(LOGIN_MS, ready, () => new Error(`the login did not finish in ${seconds(LOGIN_MS)}`));
    return { client, socket };
  } catch (error) {
    socket.destroy();
    if (distrust) throw distrust;
    const cause = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    if ((error as { level?: string }).level === 'agent') {
      const message = `${config.name}: the SSH agent would not sign: ${cause}`;
      throw new ConnectError('login', message, 'Unlock the agent, or name a key with --private-key.');
    }
    if (keyShown && /authentication/i.test(cause)) return undefined;
    throw await failure(cause);
  }
}
