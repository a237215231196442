import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, ClientChannel } from 'ssh2';
import { messageOf } from '../../model/errors.js';
import { ConnectError } from '../errors.js';
import { type Escalation, launchCommand } from './launcher.js';
import { NoShell, Session } from './session.js';

/**
 * The sessions of one connection. One is always started ahead, so that a command costs a single round trip and does
 * not wait for the login shell or sudo. The first of them is also the test that sudo works.
 */
export class Sessions {
  /** sshd's default MaxSessions is 10. A lower one is learned when it refuses. */
  private limit = 8;
  private used = 0;
  private readonly waiting: (() => void)[] = [];
  private spare: Promise<Session>;

  constructor(
    private readonly client: Client,
    private readonly escalation: Escalation,
  ) {
    this.spare = this.open();
  }

  peek(): Promise<Session> {
    return this.spare;
  }

  async take(): Promise<Session> {
    const next = this.spare;
    this.spare = this.open();
    this.spare.catch(() => {});
    const session = await next.catch(() => undefined);
    if (session && !session.over) return session;
    // It may have been started long ago, so only a fresh failure counts.
    const fresh = this.spare;
    this.spare = this.open();
    this.spare.catch(() => {});
    return fresh;
  }

  private async open(): Promise<Session> {
    const session = new Session(await this.openChannel(), this.escalation.password);
    void session.exit.then(() => this.release());
    try {
      await session.ready;
      return session;
    } catch (error) {
      if (this.escalation.terminal || !/must have a tty/.test(messageOf(error))) throw error;
      this.escalation.terminal = true;
      return this.open();
    }
  }

  private async openChannel(): Promise<ClientChannel> {
    for (let refusals = 0; ; refusals++) {
      if (this.used < this.limit) this.used++;
      else await new Promise<void>((resolve) => this.waiting[refusals > 0 ? 'unshift' : 'push'](resolve));
      try {
        return await new Promise((resolve, reject) => {
          this.client.exec(launchCommand(this.escalation), (error, channel) =>
            error ? reject(error) : resolve(channel),
          );
        });
      } catch (error) {
        const refused = /Channel open failure/.test(messageOf(error)) && refusals < 20;
        // sshd may also just not have freed the last session yet, hence the pause, and never fewer than two.
        if (refused) await sleep(10);
        if (refused) this.limit = Math.max(this.used - 1, refusals > 2 ? 1 : 2);
        this.release();
        if (!refused) throw new NoShell(messageOf(error));
      }
    }
  }

  private release(): void {
    const next = this.used <= this.limit ? this.waiting.shift() : undefined;
    if (next) next();
    else this.used--;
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
