import { createWriteStream, existsSync } from 'node:fs';
import { link, rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { rowOf } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { stamp } from '../model/words.js';
import type { Live, StepKind } from './step.js';
import { snapshotOf } from './support/snapshot-stream.js';

interface DownloadSnapshot {
  host: string;
  /** On the operator's machine. */
  dest: string;
}

export const downloadSnapshot: StepKind<DownloadSnapshot> = {
  kind: 'download-snapshot',
  sign: '+',
  readOnly: true,
  describe: ({ dest }) => `stream a snapshot to ${dest} on this machine, and verify it`,
  simulate() {},

  run: ({ host, dest }, live) =>
    downloadFrom(live, host, dest, 'Give -e dest= a file in a directory that exists and has room.'),
};

/** Saves a member's snapshot at `dest`, whole or not at all. `fix` is for a file that cannot be written. */
export async function downloadFrom(live: Live, host: string, dest: string, fix: string): Promise<void> {
  const part = `${dest}.${process.pid}.part`;
  try {
    await pipeline(
      snapshotOf(live, rowOf(live.before, host)),
      createWriteStream(part, { flags: 'wx', mode: 0o600, flush: true }),
    );
    if (existsSync(dest)) await link(dest, `${dest}.quorate-${stamp(new Date()).slice(0, -1)}`);
    await rename(part, dest);
  } catch (error) {
    await rm(part, { force: true });
    if (error instanceof QuorateError) throw error;
    throw new QuorateError(`${dest} cannot be written: ${messageOf(error)}`, fix, { cause: error });
  }
}
