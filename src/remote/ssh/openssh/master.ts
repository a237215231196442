// The one `ssh` process that logs in to a host, and whose connection all others share.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Connection } from '../../../model/connection.js';
import { seconds } from '../../deadline.js';
import { privateDirectory, removePrivateDirectory } from '../../private-directory.js';
import type { SshConfig } from '../config.js';
import { KEEPALIVE_MS, LOGIN_MS, MISSED_KEEPALIVES } from '../link.js';
import { answerQuestions } from './askpass.js';
import { connectFailure } from './connect-failure.js';
import { MasterLog } from './master-log.js';

export interface Master {
  /** The control socket, as `ssh -S` takes it. */
  controlPath: string;
  ended: Promise<void>;
  /** Why sshd last turned down a connection to this address and port, in OpenSSH's words. */
  whyNotOpened(address: string, port: number): string | undefined;
  close(): void;
}

const LOGGED_IN = 'quorate-logged-in';

/**
 * Runs ssh beside a shell that waits for its input to end, and then ends ssh and its proxies. The input ends even if
 * quorate is killed, so no connection outlives the run. `kill 0` reaches only the process group that is made for this.
 */
const LEASHED = `dir=$1; shift; exec 3<&0
{ read -r _ <&3; rm -rf "$dir"; kill 0; } >/dev/null 2>&1 &
exec ssh "$@" </dev/null 3<&-`;

/** Logs in. Rejects with a ConnectError. */
export async function startMaster(connection: Connection, config: SshConfig, timeoutMs: number): Promise<Master> {
  const dir = privateDirectory();
  const controlPath = escapeTokens(join(dir, 'ssh'));
  const log = new MasterLog();
  const deadline = new Deadline();
  const askpass = await answerQuestions(join(dir, 'ask'), connection, config, {
    onWait: (waiting) => (waiting ? deadline.clear() : deadline.forLogin()),
    onUnanswered(question): void {
      log.unanswered = question;
      deadline.set(0, 'a question has no answer');
    },
  });
  const args = [...masterOptions(connection, config), '-N', '-S', controlPath, ...config.args];
  const ssh = spawn('/bin/sh', ['-c', LEASHED, 'sh', dir, ...args], {
    detached: true,
    env: { ...process.env, ...askpass.environment },
  });
  ssh.stdin.on('error', () => {});
  const close = (): void => {
    ssh.stdin.destroy();
    removePrivateDirectory(dir);
  };
  const ended = new Promise<void>((resolve) => ssh.once('exit', () => resolve()).once('error', () => resolve()));
  void ended.then(close);

  deadline.set(timeoutMs, `no answer in ${seconds(timeoutMs)}`);
  const logEnded = once(
    createInterface({ input: ssh.stderr }).on('line', (line) => {
      if (log.add(line) === 'host-key-shown') deadline.forLogin();
    }),
    'close',
  );
  const loggedIn = new Promise<'logged-in'>((resolve) => {
    createInterface({ input: ssh.stdout }).on('line', (line) => line.endsWith(LOGGED_IN) && resolve('logged-in'));
  });
  const outcome = await Promise.race([loggedIn, logEnded.then(() => undefined), deadline.passed]);
  deadline.end();
  askpass.close();
  if (outcome === 'logged-in')
    return { controlPath, ended, close, whyNotOpened: (address, port) => log.whyNotOpened(address, port) };
  close();
  // A proxy's own children, such as a ControlPersist master, may hold this pipe for ever.
  ssh.stderr.destroy();
  throw connectFailure(connection, config, log, outcome?.why);
}

/** A master that the operator has opened, say with a second factor. It is left running. */
export async function borrowMaster({ controlPath }: SshConfig): Promise<Master | undefined> {
  if (!controlPath) return undefined;
  // The master closes this connection when it ends.
  const socket = connect(controlPath).resume();
  const ended = new Promise<void>((resolve) => socket.on('error', () => {}).once('close', () => resolve()));
  try {
    await once(socket, 'connect');
  } catch {
    return undefined;
  }
  return {
    controlPath: escapeTokens(controlPath),
    ended,
    whyNotOpened: () => undefined,
    close: () => socket.destroy(),
  };
}

/** ssh keeps the first value that it is given for an option, so these win over the inventory and the SSH config. */
function masterOptions({ password }: Connection, config: SshConfig): string[] {
  const canAsk = password !== undefined || process.stdin.isTTY;
  const options = {
    ControlMaster: 'yes',
    ControlPersist: 'no',
    ClearAllForwardings: 'yes',
    ConnectionAttempts: 1,
    ServerAliveInterval: KEEPALIVE_MS / 1000,
    ServerAliveCountMax: MISSED_KEEPALIVES,
    LogLevel: 'DEBUG1',
    // ssh runs this once it has logged in and listens on the control socket.
    PermitLocalCommand: 'yes',
    LocalCommand: `echo ${LOGGED_IN}`,
    BatchMode: canAsk ? 'no' : 'yes',
    // A wrong password is sent once, as further guesses could lock the account.
    ...(password === undefined ? { PasswordAuthentication: 'no' } : { NumberOfPasswordPrompts: 1 }),
    ...(config.strictHostKeys === 'ask' && { StrictHostKeyChecking: 'yes' }),
  };
  return Object.entries(options).flatMap(([name, value]) => ['-o', `${name}=${value}`]);
}

function escapeTokens(path: string): string {
  return path.replaceAll('%', '%%');
}

/** The deadline of a login. It moves as the login goes on, and does not run while a person is being asked. */
class Deadline {
  private timer: NodeJS.Timeout | undefined;
  private over = false;
  private pass: (late: { why: string }) => void = () => {};
  readonly passed = new Promise<{ why: string }>((resolve) => (this.pass = resolve));

  set(ms: number, why: string): void {
    this.clear();
    if (!this.over) this.timer = setTimeout(() => this.pass({ why }), ms);
  }

  forLogin(): void {
    this.set(LOGIN_MS, `the login did not finish in ${seconds(LOGIN_MS)}`);
  }

  clear(): void {
    clearTimeout(this.timer);
  }

  end(): void {
    this.over = true;
    this.clear();
  }
}
