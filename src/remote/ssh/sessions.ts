import type { Client, ClientChannel } from 'ssh2';
import { messageOf } from '../../model/errors.js';
import { ConnectError } from '../errors.js';
import { type Escalation, launchCommand } from './launcher.js';
import { NoShell, Session } from './session.js';

/** sshd's default MaxSessions is 10. */
const MOST = 8;
const RETRY_MS = 50;
/** Refusals in a row, with no session of ours in the way, after which none will ever be given. */
const HOPELESS = 20;

interface Taker {
  borrows: boolean;
  resolve(session: Session): void;
  reject(error: unknown): void;
}

/**
 * The sessions of one connection. One is started ahead, so that a command costs a single round trip and does not wait
 * for the login shell or sudo. None belongs to a command until it is ready: under a low MaxSessions, the one that is
 * ahead could otherwise sit in the only free place while a command waits.
 * A borrowed session comes back, and so stands in for the one ahead.
 */
export class Sessions {
  /** Whether sshd turned down the latest request. */
  refused = false;
  private limit = MOST;
  /** Channels that are open or asked for. */
  private used = 0;
  private starting = 0;
  private ahead = false;
  private refusals = 0;
  private retry: NodeJS.Timeout | undefined;
  private idle: Session[] = [];
  private readonly lent = new Set<Session>();
  private readonly takers: Taker[] = [];

  constructor(
    private readonly client: Client,
    private readonly escalation: Escalation,
  ) {}

  /** Starts a single session and leaves it for the first command, so that a wrong sudo password is tried once. */
  async peek(): Promise<Session> {
    const session = await this.next();
    this.idle.push(session);
    return session;
  }

  take(): Promise<Session> {
    this.ahead = true;
    return this.next();
  }

  borrow(): Promise<Session> {
    return this.next(true);
  }

  giveBack(session: Session): void {
    this.lent.delete(session);
    this.idle.push(session);
    this.serve();
  }

  private next(borrows = false): Promise<Session> {
    return new Promise((resolve, reject) => {
      this.takers.push({ borrows, resolve, reject });
      this.serve();
    });
  }

  private serve(): void {
    this.idle = this.idle.filter((session) => !session.over);
    for (const taker of this.takers.splice(0, this.idle.length)) {
      const session = this.idle.shift() as Session;
      if (taker.borrows) this.lent.add(session);
      taker.resolve(session);
    }
    const oneComesBack = this.lent.size > 0 || this.takers.some((taker) => taker.borrows);
    const wanted = this.takers.length + Number(this.ahead && !oneComesBack);
    while (this.starting + this.idle.length < wanted && this.used < this.limit) void this.start();
    // sshd also refuses while it has yet to free a closed session, so a limit learned from it may be too low.
    if (this.takers.length <= this.starting || this.limit === MOST) return;
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      this.limit = Math.min(this.used + 1, MOST);
      this.serve();
    }, RETRY_MS);
  }

  private async start(): Promise<void> {
    const { terminal } = this.escalation;
    this.starting++;
    try {
      const session = await this.open();
      await session.ready;
      this.idle.push(session);
    } catch (error) {
      if (/Channel open failure/.test(messageOf(error)) && this.refusals < HOPELESS) {
        this.refused = true;
        this.refusals = this.used === 0 ? this.refusals + 1 : 0;
        this.limit = Math.min(this.limit, this.used);
      } else if (!terminal && /must have a tty/.test(messageOf(error))) {
        this.escalation.terminal = true;
      } else {
        this.ahead = false;
        this.takers.shift()?.reject(new NoShell(messageOf(error)));
      }
    }
    this.starting--;
    this.serve();
  }

  private async open(): Promise<Session> {
    this.used++;
    const channel = await new Promise<ClientChannel>((resolve, reject) => {
      this.client.exec(launchCommand(this.escalation), (error, opened) => (error ? reject(error) : resolve(opened)));
    }).catch((error) => {
      this.used--;
      throw error;
    });
    this.refused = false;
    this.refusals = 0;
    const session = new Session(channel, this.escalation.password);
    void session.exit.then(() => {
      this.used--;
      this.lent.delete(session);
      // A host that ends idle sessions is not given one after another.
      if (this.idle.includes(session)) this.ahead = false;
      this.serve();
    });
    return session;
  }
}

/** Explains why a user who could log in got no root shell. */
export function shellFailure(host: string, user: string, said: string): ConnectError {
  const sudo = (why: string, fix: string): ConnectError => new ConnectError('sudo', `${host}: ${why}`, fix);
  if (/password is required/.test(said)) {
    return sudo(`sudo needs a password for ${user}`, 'Pass -K, or set ansible_become_password.');
  }
  if (/incorrect password/.test(said)) {
    return sudo(`sudo rejected the password for ${user}`, 'Check the answer to -K, or ansible_become_password.');
  }
  if (/script: (command )?not found|must have a tty/.test(said)) {
    const fix = `Install script (util-linux), or add "Defaults:${user} !requiretty" to sudoers.`;
    return sudo('sudo requires a terminal (requiretty), and none could be made', fix);
  }
  if (/sudo|not allowed to/.test(said)) {
    return sudo(`${user} cannot become root: ${said}`, `Let ${user} run sh with sudo, or log in as root.`);
  }
  const message = `${host}: ${user} can log in but not run commands: ${said || 'the session was closed'}`;
  return new ConnectError('login', message, 'Set ansible_user to an account with a shell and no forced command.');
}
