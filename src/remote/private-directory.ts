import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, QuorateError } from '../model/errors.js';

/** The path of a unix socket has room for about 100 bytes, and quorate and ssh add about 40 to the temporary directory. */
const LONGEST_TMPDIR = 60;

const directories = new Set<string>();
process.once('exit', () => directories.forEach(removePrivateDirectory));

/** A place for unix sockets that only this user can open. It is removed when the process ends, at the latest. */
export function privateDirectory(): string {
  try {
    const directory = mkdtempSync(join(tmpdir().length < LONGEST_TMPDIR ? tmpdir() : '/tmp', 'quorate-'));
    directories.add(directory);
    return directory;
  } catch (cause) {
    const fix = 'Set TMPDIR to a directory that you can write to.';
    throw new QuorateError(`No temporary directory can be made on this machine: ${messageOf(cause)}`, fix, { cause });
  }
}

export function removePrivateDirectory(directory: string): void {
  directories.delete(directory);
  rmSync(directory, { recursive: true, force: true });
}
