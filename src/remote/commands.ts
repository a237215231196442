import { QuorateError } from '../model/errors.js';
import type { Result, RunOptions, Shell } from './shell.js';

/** How much of the end of a command's error output a message quotes. */
const SHOWN_LINES = 10;
const SHOWN_CHARS = 2000;

const FIXES: [RegExp, (host: string) => string][] = [
  [/No space left|quota exceeded/i, (host) => `Free some disk space on ${host} (see df -h and df -i)`],
  [/Read-only file system/i, (host) => `Make the file system writable on ${host} (dmesg may say why it is not)`],
  [/Input\/output error/i, (host) => `Check the disk of ${host} (see dmesg)`],
  [/invalid (user|group)|unknown (user|group)/i, (host) => `Create that user or group on ${host}`],
  [
    /Permission denied|not permitted|Access denied|authentication required/i,
    (host) => `Check that quorate is root on ${host} (ansible_become), and that neither SELinux nor chattr forbids it`,
  ],
  [/journalctl/, (host) => `Read the unit's journal on ${host} and mend what it reports`],
  [/: (command )?not found$/m, (host) => `Install the missing program on ${host}`],
];

/** The error for a command that exited non-zero. */
export function commandFailure(host: string, what: string, { code, stderr }: Omit<Result, 'stdout'>): QuorateError {
  const cause = stderr.trim().split('\n').slice(-SHOWN_LINES).join('\n').slice(-SHOWN_CHARS) || 'it printed no error';
  const fix = FIXES.find(([pattern]) => pattern.test(stderr))?.[1](host) ?? `Mend the cause on ${host}`;
  return new QuorateError(`${host}: could not ${what} (exit ${code}): ${cause}`, `${fix}, then run again.`);
}

/**
 * Runs a script that has to succeed, and returns its output. `what` completes "could not ...".
 * A script without `stdin` is taken to leave no process behind: see `RunOptions.reuseShell`.
 */
export async function must(shell: Shell, what: string, script: string, options?: RunOptions): Promise<string> {
  const result = await shell.run(script, { reuseShell: !options?.stdin, ...options });
  if (result.code !== 0) throw commandFailure(shell.host, what, result);
  return result.stdout.toString();
}
