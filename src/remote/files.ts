import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { OutcomeUnknown } from '../model/errors.js';
import { commandFailure, must } from './commands.js';
import { seconds, within } from './deadline.js';
import { sh } from './quote.js';
import type { Shell } from './shell.js';
import { type Attributes, backupOf, filesScript, streamScript } from './staging.js';

export interface FileToWrite extends Attributes {
  path: string;
  data: Buffer | string;
}

const STALL_MS = 30_000;
/** How long a host is given to discard a transfer that has failed. */
const DISCARD_MS = 1000;
/** The slowest disk that is waited for while it syncs and checksums a file. */
const BYTES_PER_MS = 5_000;

export async function readFile(shell: Shell, path: string): Promise<Buffer | undefined> {
  const result = await shell.run(sh`cat -- ${path}`, { reuseShell: true });
  if (result.code === 0) return result.stdout;
  if (/(No such file or directory|Not a directory)\n$/.test(result.stderr)) return undefined;
  throw commandFailure(shell.host, `read ${path}`, result);
}

/** Stages and checks every file, then renames them back to back. The result has an entry for each, in order. */
export async function writeFiles(
  shell: Shell,
  files: FileToWrite[],
  { backup = true }: { backup?: boolean } = {},
): Promise<{ path: string; backup?: string }[]> {
  if (files.length === 0) return [];
  const entries = files.map((file) => {
    const data = Buffer.from(file.data);
    return { ...file, data, bytes: data.length, sha256: createHash('sha256').update(data).digest('hex') };
  });
  const stdin = Buffer.concat(entries.map(({ data }) => data));
  const what = `write ${files.map(({ path }) => path).join(', ')}`;
  const output = await must(shell, what, filesScript(entries, backup), { stdin });
  return files.map(({ path }, index) => ({ path, ...backupOf(output, index) }));
}

/** Like `writeFiles`, for one file of any size. If `source` throws, the target stays as it was. */
export async function writeStream(
  shell: Shell,
  path: string,
  source: AsyncIterable<Buffer>,
  options: Attributes & { backup?: boolean } = {},
): Promise<{ bytes: number; sha256: string; backup?: string }> {
  const { stdin, stdout, done } = await shell.start(streamScript(path, options, options.backup ?? true));
  const output = text(stdout).catch(() => '');
  // One listener for the whole stream: racing each chunk against `done` would keep them all in memory.
  let ended = false;
  let resume = (): void => {};
  const stop = (): void => {
    ended = true;
    resume();
  };
  done.then(stop, stop);
  stdin.on('drain', () => resume());

  const hash = createHash('sha256');
  const chunks = source[Symbol.asyncIterator]();
  let bytes = 0;
  try {
    while (!ended) {
      const next = await unlessStalled(shell, path, chunks.next());
      if (next.done) break;
      hash.update(next.value);
      bytes += next.value.length;
      if (ended || stdin.write(next.value)) continue;
      await unlessStalled(shell, path, new Promise<void>((resolve) => (resume = resolve)));
    }
  } catch (error) {
    // Without its checksum the host discards what it has.
    stdin.end();
    await unlessStalled(shell, path, done, DISCARD_MS).catch(() => {});
    throw error;
  } finally {
    chunks.return?.().catch(() => {});
  }
  const sha256 = hash.digest('hex');
  if (!ended) stdin.end(sha256);
  const result = await unlessStalled(shell, path, done, STALL_MS + bytes / BYTES_PER_MS);
  if (result.code !== 0) throw commandFailure(shell.host, `write ${path}`, result);
  return { bytes, sha256, ...backupOf(await output, 0) };
}

/** Throws, rather than ends, if the file was not read to its end. */
export async function* readStream(shell: Shell, path: string): AsyncIterable<Buffer> {
  const { stdin, stdout, done } = await shell.start(sh`exec cat -- ${path}`);
  stdin.end();
  const chunks = stdout[Symbol.asyncIterator]();
  try {
    for (;;) {
      const next = await unlessStalled(shell, path, chunks.next());
      if (next.done) break;
      yield next.value;
    }
    const result = await unlessStalled(shell, path, done);
    if (result.code !== 0) throw commandFailure(shell.host, `read ${path}`, result);
  } finally {
    stdout.destroy();
  }
}

function unlessStalled<T>(shell: Shell, path: string, progress: Promise<T>, ms = STALL_MS): Promise<T> {
  const message = `${shell.host}: the transfer of ${path} stood still for ${seconds(ms)}`;
  return within(ms, progress, () => new OutcomeUnknown(message, 'Check the network and the disks, then run again.'));
}
