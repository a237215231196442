import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { SYSTEM_PATH } from './machine.js';

export interface Result {
  /** 128 + the signal's number if a signal ended it, as in a shell. */
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string | Buffer;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  done: Promise<Result>;
  /** Standard output and error so far. */
  output(): string;
}

export function start(command: string, args: string[], { input, env, cwd }: RunOptions = {}): Running {
  // sudo may pass on a PATH that lacks the sbin directories.
  const child = spawn(command, args, {
    env: env ?? { ...process.env, PATH: `${process.env.PATH}:${SYSTEM_PATH}` },
    cwd,
  });
  const text = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk) => {
      text[stream] += chunk;
    });
  }
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise<Result>((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, signal) =>
      resolve({ code: signal ? 128 + constants.signals[signal] : (code ?? 1), ...text }),
    );
  });
  return { child, done, output: () => text.stdout + text.stderr };
}

/** The standard output of a program that had to succeed. */
export function checked(what: string, { code, stdout, stderr }: Result): string {
  if (code !== 0) throw new Error(`${what}: exit ${code}\n${stderr}${stdout}`);
  return stdout;
}

export async function run(command: string, args: string[], options?: RunOptions): Promise<string> {
  return checked([command, ...args].join(' '), await start(command, args, options).done);
}

/** A script on the machine itself. Values go in as $1, $2, ... */
export function script(text: string, ...args: string[]): Promise<string> {
  return run('sh', ['-euc', text, 'sh', ...args]);
}

export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Polls until `probe` returns something truthy. A throw counts as "not yet". */
export async function waitFor<T>(
  what: string,
  probe: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 100 } = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause = '';
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = `: ${(error as Error).message}`;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}${cause}`);
    await sleep(intervalMs);
  }
}
