// A command that runs on a host as if it ran here.

import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Result, Shell } from './shell.js';

/** What a shell reports of a command whose reader has left. */
const BROKEN_PIPE = 141;

export interface Streams {
  stdin?: Readable;
  stdout: Writable;
}

/**
 * Runs a script that ends in `exec`, with its input and output joined to these streams, and no deadline.
 * `firstLine` comes before the input, for a secret that the script reads.
 */
export async function runInForeground(
  shell: Shell,
  script: string,
  firstLine: string,
  { stdin, stdout }: Streams,
): Promise<Omit<Result, 'stdout'>> {
  const running = await shell.start(`echo $$; read -r _\n${script}`);
  // The script waits for a line, so its process ID is all that can have come.
  const ended = running.done.then(() => ['']);
  const [pid] = await Promise.race([once(running.stdout, 'data'), ended]);
  running.stdout.pause();
  // Without a terminal, sshd tells a command nothing when the connection ends, and a watch or a lock would stay for
  // ever. This second command ends it then. Where sshd allows only one session, there is none.
  const leash = shell.start(`read -r _ || kill ${Number.parseInt(`${pid}`, 10)}`).catch(() => undefined);
  running.stdin.write(`\n${firstLine}\n`);
  if (stdin) stdin.pipe(running.stdin);
  else running.stdin.end();

  running.stdout.pipe(stdout, { end: false });
  const readerLeft = once(stdout, 'error').then(() => ({ code: BROKEN_PIPE, stderr: '' }));
  const completed = Promise.all([running.done, finished(running.stdout)]).then(async ([result]) => {
    void leash.then((held) => held?.stdin.end('\n'));
    return result;
  });
  try {
    return await Promise.race([completed, readerLeft]);
  } finally {
    stdin?.unpipe(running.stdin);
  }
}
