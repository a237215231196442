import type { Duplex } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import type { Connection } from '../../model/connection.js';
import { messageOf, OutcomeUnknown } from '../../model/errors.js';
import { seconds, within } from '../deadline.js';
import { ConnectError } from '../errors.js';
import type { Result, Running, RunOptions, Shell } from '../shell.js';
import type { SshConfig } from './config.js';
import { forward } from './forward.js';
import { type Link, LOGIN_MS } from './link.js';
import type { Session } from './session.js';
import { Sessions } from './sessions.js';
import { shellFailure } from './shell-failure.js';

export interface CommandEvent {
  host: string;
  script: string;
  /** Null if the outcome is unknown. */
  code: number | null;
  ms: number;
}

export interface ShellOptions {
  onCommand?: (event: CommandEvent) => void;
  /** How long a host, or a port behind it, may take to answer. */
  timeoutMs: number;
}

const COMMAND_MS = 30_000;

export class SshShell implements Shell {
  readonly host: string;
  reachedAt: string | undefined;
  connected = true;
  private readonly sessions: Sessions;
  /** What to call if the connection is lost, one for each command under way. */
  private readonly onLoss = new Set<() => void>();

  constructor(
    private readonly link: Link,
    private readonly config: SshConfig,
    { become = true, becomePassword: password }: Connection,
    private readonly options: ShellOptions,
  ) {
    this.host = config.name;
    void link.ended.then(() => this.close());
    this.sessions = new Sessions(link, { become: become && config.user !== 'root', password, terminal: false });
  }

  /** Waits until a root shell has started once. */
  async check(): Promise<void> {
    try {
      const late = (): Error => new Error(`no shell started in ${seconds(LOGIN_MS)}`);
      this.reachedAt = (await within(LOGIN_MS, this.sessions.peek(), late)).reachedAt;
    } catch (error) {
      const dropped = !this.connected;
      const rules = /password is required/.test(messageOf(error)) ? await this.sudoRules() : undefined;
      this.close();
      if (!dropped) throw shellFailure(this.host, this.config.user, error, rules);
      const message = `${this.host}: the SSH connection was lost after the login`;
      throw new ConnectError('network', message, this.lookAgain(), { cause: error });
    }
  }

  async run(script: string, { stdin, reuseShell, timeoutMs = COMMAND_MS }: RunOptions = {}): Promise<Result> {
    const began = performance.now();
    const session = await this.session(timeoutMs, reuseShell);
    const late = (): Error =>
      new OutcomeUnknown(
        `${this.host}: a command did not finish in ${seconds(timeoutMs)}, and may still be running`,
        `Look at the load and the disks of ${this.host}, then run again: quorate starts from what it finds.`,
      );
    try {
      const finished = reuseShell
        ? this.watch(script, began, session.ask(script))
        : collect(this.launch(session, script, began), stdin);
      const result = await within(timeoutMs - (performance.now() - began), finished, late);
      if (reuseShell) this.sessions.giveBack(session);
      return result;
    } catch (error) {
      session.stdout.destroy();
      throw error;
    }
  }

  async start(script: string): Promise<Running> {
    const began = performance.now();
    return this.launch(await this.session(COMMAND_MS), script, began);
  }

  forward(address: string, port: number, hostOnly = false): Promise<Duplex> {
    return forward(this.link, this.config, address, port, this.options.timeoutMs, hostOnly);
  }

  close(): void {
    if (!this.connected) return;
    this.connected = false;
    this.link.close();
    for (const notify of this.onLoss) notify();
  }

  /** sudo asks for a password even for a command that no password would allow. Its list of rules tells the two apart. */
  private async sudoRules(): Promise<string | undefined> {
    const listing = async (): Promise<string> => text((await this.link.exec('env LC_ALL=C sudo -n -l')).stdout);
    return within(LOGIN_MS, listing(), () => new Error('no list')).catch(() => undefined);
  }

  private launch(session: Session, script: string, began: number): Running {
    const done = this.watch(script, began, session.launch(script));
    // The caller may be busy with the streams when this rejects.
    done.catch(() => {});
    return { stdin: session.channel.stdin, stdout: session.stdout, done };
  }

  /** Reports a command when it ends, and fails if its session or the connection ends first. */
  private async watch<T extends { code: number }>(
    script: string,
    began: number,
    outcome: Promise<T | undefined>,
  ): Promise<T> {
    const result = await new Promise<T | undefined>((resolve) => {
      const giveUp = (): void => resolve(undefined);
      this.onLoss.add(giveUp);
      void outcome.then(resolve, giveUp).then(() => this.onLoss.delete(giveUp));
    });
    this.options.onCommand?.({ host: this.host, script, code: result?.code ?? null, ms: performance.now() - began });
    if (result) return result;
    const message = `${this.host}: the SSH connection was lost during a command, which may or may not have taken effect`;
    throw new OutcomeUnknown(message, this.lookAgain());
  }

  private async session(timeoutMs: number, borrowed = false): Promise<Session> {
    const notSent = (why: string, options?: ErrorOptions): Error =>
      new OutcomeUnknown(`${this.host}: a command could not be sent: ${why}`, this.lookAgain(), options);
    if (!this.connected) throw notSent('the SSH connection was lost');
    const taking = borrowed ? this.sessions.borrow() : this.sessions.take();
    const late = (): Error =>
      this.sessions.refused
        ? new OutcomeUnknown(
            `${this.host}: a command could not be sent: sshd allows no further session on the connection`,
            `Raise MaxSessions in the sshd_config of ${this.host}, reload sshd, and run again.`,
          )
        : notSent(`no SSH session started in ${seconds(timeoutMs)}`);
    try {
      return await within(timeoutMs, taking, late);
    } catch (error) {
      // A session that arrives after the deadline is ended, so that it does not hold one of sshd's places.
      taking.then((late) => late.channel.stdin.end() && late.stdout.resume()).catch(() => {});
      if (error instanceof OutcomeUnknown) throw error;
      throw this.connected
        ? shellFailure(this.host, this.config.user, error)
        : notSent('the SSH connection was lost', { cause: error });
    }
  }

  private lookAgain(): string {
    return `Check that ${this.host} is up, then run again: quorate starts from what it finds.`;
  }
}

async function collect({ stdin, stdout, done }: Running, input: RunOptions['stdin']): Promise<Result> {
  const unreadable = new Promise<never>((_, reject) => {
    if (input === undefined || Buffer.isBuffer(input)) stdin.end(input ?? Buffer.alloc(0));
    else input.once('error', reject).pipe(stdin);
  });
  const [result, output] = await Promise.race([Promise.all([done, buffer(stdout)]), unreadable]);
  return { ...result, stdout: output };
}
