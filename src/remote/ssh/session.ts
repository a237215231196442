import { randomBytes } from 'node:crypto';
import { PassThrough } from 'node:stream';
import type { Result } from '../shell.js';
import { frame, keepingShell, PASSWORD_PROMPT, REACHED_AT, READY } from './launcher.js';
import type { Channel } from './link.js';

const KEPT_BYTES = 64 * 1024;
const END_MARKER_BYTES = 12;

/** The root shell did not start. The message is what the host said. */
export class NoShell extends Error {}

/** One SSH channel, with a root sh at its other end that waits for a script. */
export class Session {
  readonly stdout = new PassThrough();
  readonly ready: Promise<void>;
  /** The exit code, or nothing if the channel closed without one. */
  readonly exit: Promise<number | undefined>;
  reachedAt: string | undefined;
  /** True once the session can take no further script. */
  over = false;
  private errors = Buffer.alloc(0);
  private errorsBegun = false;

  constructor(
    readonly channel: Channel,
    password: string | undefined,
  ) {
    channel.stdout.once('end', () => (this.over = true));
    this.exit = channel.exit.finally(() => (this.over = true));
    this.stdout.once('close', () => this.stdout.readableEnded || this.abandon());

    this.ready = new Promise((resolve, reject) => {
      let banner = '';
      let prompts = 0;
      const skipBanner = (chunk: Buffer): void => {
        banner = (banner + chunk).slice(-KEPT_BYTES);
        if (!banner.includes(READY)) return;
        this.reachedAt = REACHED_AT.exec(banner)?.[1];
        channel.stdout.off('data', skipBanner).pipe(this.stdout);
        resolve();
      };
      channel.stdout.on('data', skipBanner);
      channel.stderr.on('data', (chunk: Buffer) => {
        this.collect(chunk);
        // The password goes only to a sudo that asks for it, and only once: wrong guesses can lock the account.
        if (this.errorsBegun || this.stderr.split(PASSWORD_PROMPT).length - 1 === prompts) return;
        if (++prompts === 1) channel.stdin.write(`${password}\n`);
        else channel.stdin.end();
      });
      void this.exit.then(() => {
        const said = this.stderr.replaceAll(PASSWORD_PROMPT, '') || banner.replace(/quorate-at.*/, '');
        reject(new NoShell(prompts > 1 ? 'sudo: incorrect password' : said.trim()));
      });
    });
  }

  get stderr(): string {
    return this.errors.toString();
  }

  /** Runs a script that has the channel to itself, and ends with it. Gives nothing if the outcome is unknown. */
  launch(script: string): Promise<Omit<Result, 'stdout'> | undefined> {
    this.channel.stdin.write(frame(script));
    return new Promise((resolve) => {
      this.stdout.once('close', () => this.stdout.readableEnded || resolve(undefined));
      void this.exit.then((code) => resolve(code === undefined ? undefined : { code, stderr: this.stderr }));
    });
  }

  /** Runs a script that reads no input and leaves no process behind, after which the session can take another. Gives nothing if the outcome is unknown. */
  async ask(script: string): Promise<Result | undefined> {
    const end = randomBytes(END_MARKER_BYTES).toString('hex');
    this.channel.stdin.write(frame(keepingShell(script, end)));
    const chunks: Buffer[] = [];
    let tail = '';
    for await (const chunk of this.stdout.iterator({ destroyOnReturn: false })) {
      chunks.push(chunk);
      tail = (tail + chunk.subarray(-end.length - 1)).slice(-end.length - 1);
      if (tail !== `${end}.`) continue;
      const all = Buffer.concat(chunks);
      const at = all.indexOf(end);
      const [, code, errors] = / (\d+)\n(.*)\n/s.exec(all.subarray(at).toString()) ?? [];
      return { code: Number(code), stdout: all.subarray(0, at), stderr: errors ? `${errors}\n` : '' };
    }
    return undefined;
  }

  /** Stops listening. A script that is running is left to finish, because stopping it halfway could do more harm. */
  abandon(): void {
    this.over = true;
    this.channel.stdout.unpipe().resume();
    this.channel.close();
  }

  private collect(chunk: Buffer): void {
    this.errors = Buffer.concat([this.errors, chunk]);
    const at = this.errorsBegun ? -1 : this.errors.indexOf(READY);
    if (at >= 0) this.errorsBegun = true;
    this.errors = this.errors.subarray(at < 0 ? 0 : at + READY.length).subarray(-KEPT_BYTES);
  }
}
