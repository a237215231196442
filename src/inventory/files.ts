import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../model/errors.js';
import { LIMITS } from './limits.js';
import { byCodePoint, errorAt } from './values.js';

let scratch: Buffer | undefined;

function reading<T>(file: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
    throw errorAt({ file }, `cannot be read: ${cause}`, 'Check the path and its permissions.');
  }
}

/** Counts bytes as they come, since a pipe such as `-i <(...)` has no size to ask for. */
function readHead(file: string, length: number): Buffer {
  scratch ??= Buffer.allocUnsafe(LIMITS.fileBytes + 1);
  const buffer = scratch;
  return reading(file, () => {
    const descriptor = openSync(file, 'r');
    try {
      let size = 0;
      for (let read = 1; read > 0 && size < length; size += read) {
        read = readSync(descriptor, buffer, size, length - size, null);
      }
      return buffer.subarray(0, size);
    } finally {
      closeSync(descriptor);
    }
  });
}

/** UTF-8 text without a BOM, and with `\n` line ends. */
export function decode(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

export function readText(file: string): string {
  const bytes = readHead(file, LIMITS.fileBytes + 1);
  if (bytes.length > LIMITS.fileBytes) {
    const message = `is larger than the limit of ${LIMITS.fileBytes / 2 ** 20} MiB`;
    throw errorAt({ file }, message, 'Check that this is the right file, or split it.');
  }
  if (bytes.includes(0)) throw errorAt({ file, line: 1 }, 'is not UTF-8 text', 'Save the file as UTF-8.');
  return decode(bytes);
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

export function exists(path: string): boolean {
  return reading(path, () => statSync(path, { throwIfNoEntry: false })) !== undefined;
}

export function isDirectory(path: string): boolean {
  return reading(path, () => statSync(path, { throwIfNoEntry: false }))?.isDirectory() ?? false;
}

export function namesIn(directory: string): string[] {
  return reading(directory, () => readdirSync(directory)).sort(byCodePoint);
}

/** The files under a directory, in Ansible's order. */
export function filesUnder(root: string, keep: (name: string, directory: boolean) => boolean): string[] {
  const walk = (directory: string, above: string[]): string[] => {
    const real = realpathSync(directory);
    if (above.includes(real) || above.length >= LIMITS.nesting) {
      const message = `links back to a directory above it, or is nested more than ${LIMITS.nesting} deep`;
      throw errorAt({ file: directory }, message, 'Remove the link, or flatten the directories.');
    }
    return namesIn(directory).flatMap((name) => {
      const path = join(directory, name);
      const nested = isDirectory(path);
      if (name.startsWith('.') || name.endsWith('~') || !keep(name, nested)) return [];
      return nested ? walk(path, [...above, real]) : [path];
    });
  };
  return walk(root, []);
}

/** The executable bit alone says little: some file systems set it on everything. */
export function isProgram(file: string): boolean {
  const stats = reading(file, () => statSync(file));
  if (!stats.isFile() || (stats.mode & 0o111) === 0) return false;
  const head = readHead(file, 4).toString('latin1');
  return ['#!', '\x7fELF', '\xcf\xfa\xed\xfe', '\xca\xfe\xba\xbe'].some((magic) => head.startsWith(magic));
}

/** The output of one of the operator's programs. It keeps the terminal, as it may ask for a passphrase. */
export function runProgram(file: string, args: string[]): string {
  const { error, status, signal, stdout } = spawnSync(resolve(file), args, {
    stdio: ['inherit', 'pipe', 'inherit'],
    maxBuffer: LIMITS.fileBytes,
    timeout: LIMITS.scriptSeconds * 1000,
    killSignal: 'SIGKILL',
  });
  if (!error && status === 0) return decode(stdout);
  const causes: Record<string, string> = {
    ENOBUFS: `printed more than the limit of ${LIMITS.fileBytes / 2 ** 20} MiB`,
    ETIMEDOUT: `did not end within ${LIMITS.scriptSeconds} s`,
    ENOENT: 'cannot be run: the interpreter on its first line was not found',
  };
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  const cause = code ? (causes[code] ?? `cannot be run: ${code}`) : `ended with ${signal ?? `exit code ${status}`}`;
  throw errorAt({ file }, cause, `Run \`${[file, ...args].join(' ')}\` yourself, and mend what it reports.`);
}
