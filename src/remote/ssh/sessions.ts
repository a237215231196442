import { messageOf } from '../../model/errors.js';
import { type Escalation, launchCommand } from './launcher.js';
import type { Link } from './link.js';
import { NoShell, Session } from './session.js';

/** This stays below sshd's default MaxSessions, which is 10. */
const MAX_SESSIONS = 8;
const RETRY_MS = 50;
/** If sshd refuses this many sessions in a row while none is open, it is taken to allow none at all. */
const MAX_REFUSALS = 20;
/** How ssh2 and OpenSSH say that sshd turned a session down. */
const REFUSED = /Channel open failure|Session open refused by peer/;

interface Waiter {
  borrows: boolean;
  resolve(session: Session): void;
  reject(error: unknown): void;
}

/**
 * The pool of sessions on one connection. A spare session is started ahead of need, so that a command costs a single
 * round trip and does not wait for the login shell or sudo.
 *
 * A session is given to a command only once it is ready, and then to the command that has waited longest. Otherwise,
 * under a low MaxSessions, the spare could hold the only free place while a command waits for another.
 * While a session is borrowed no spare is started, because the borrowed one will come back.
 */
export class Sessions {
  /** Whether sshd turned down the latest request. */
  refused = false;
  private limit = MAX_SESSIONS;
  /** Channels that are open or asked for. */
  private used = 0;
  private starting = 0;
  private wantsSpare = false;
  private refusals = 0;
  private retry: NodeJS.Timeout | undefined;
  private idle: Session[] = [];
  private readonly lent = new Set<Session>();
  private readonly waiters: Waiter[] = [];

  constructor(
    private readonly link: Pick<Link, 'exec'>,
    private readonly escalation: Escalation,
  ) {}

  /** Starts a single session and leaves it for the first command, so that a wrong sudo password is tried once. */
  async peek(): Promise<Session> {
    const session = await this.next();
    this.idle.push(session);
    return session;
  }

  /** A session for one script, which ends with that script. */
  take(): Promise<Session> {
    this.wantsSpare = true;
    return this.next();
  }

  /** A session that the caller returns with `giveBack`. */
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
      this.waiters.push({ borrows, resolve, reject });
      this.serve();
    });
  }

  private serve(): void {
    this.idle = this.idle.filter((session) => !session.over);
    for (const waiter of this.waiters.splice(0, this.idle.length)) {
      const session = this.idle.shift() as Session;
      if (waiter.borrows) this.lent.add(session);
      waiter.resolve(session);
    }
    const oneComesBack = this.lent.size > 0 || this.waiters.some((waiter) => waiter.borrows);
    const wanted = this.waiters.length + Number(this.wantsSpare && !oneComesBack);
    while (this.starting + this.idle.length < wanted && this.used < this.limit) void this.start();
    // sshd also refuses while it has yet to free a closed session, so a limit learned from it may be too low.
    if (this.waiters.length <= this.starting || this.limit === MAX_SESSIONS) return;
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      this.limit = Math.min(this.used + 1, MAX_SESSIONS);
      this.serve();
    }, RETRY_MS);
  }

  private async start(): Promise<void> {
    const { terminal } = this.escalation;
    this.starting++;
    try {
      const session = await this.open();
      await session.ready;
      this.refused = false;
      this.refusals = 0;
      this.idle.push(session);
    } catch (error) {
      if (REFUSED.test(messageOf(error)) && this.refusals < MAX_REFUSALS) {
        this.refused = true;
        this.refusals = this.used === 0 ? this.refusals + 1 : 0;
        this.limit = Math.min(this.limit, this.used);
      } else if (!terminal && /must have a tty/.test(messageOf(error))) {
        this.escalation.terminal = true;
      } else {
        this.wantsSpare = false;
        this.waiters.shift()?.reject(new NoShell(messageOf(error), { cause: error }));
      }
    }
    this.starting--;
    this.serve();
  }

  private async open(): Promise<Session> {
    this.used++;
    const channel = await this.link.exec(launchCommand(this.escalation)).catch((error) => {
      this.used--;
      throw error;
    });
    const session = new Session(channel, this.escalation.password);
    void session.exit.then(() => {
      this.used--;
      this.lent.delete(session);
      // Some hosts end idle sessions. Starting another spare each time would go on for ever.
      if (this.idle.includes(session)) this.wantsSpare = false;
      this.serve();
    });
    return session;
  }
}
