import { createWriteStream, existsSync } from 'node:fs';
import { link, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { DamagedSnapshot, readSnapshot } from '../database/snapshot.js';
import { rowOf } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { backupName } from '../model/facts/backup-name.js';
import { isDirectoryDest, STANDARD_OUTPUT } from '../model/facts/destination.js';
import { stamp } from '../model/words.js';
import type { Live, StepKind } from './step.js';
import { pruneBackups } from './support/backup-directory.js';
import { snapshotOf } from './support/snapshot-stream.js';

interface DownloadSnapshot {
  host: string;
  /** A file or a directory on the operator's machine, or standard output. */
  dest: string;
  /** How many of this cluster's backups stay in a directory. By default, all. */
  keep?: number;
}

export const downloadSnapshot: StepKind<DownloadSnapshot> = {
  kind: 'download-snapshot',
  sign: '+',
  readOnly: true,
  simulate() {},

  describe({ dest, keep }) {
    if (dest === STANDARD_OUTPUT) return 'stream a snapshot to standard output, and verify it';
    if (!isDirectoryDest(dest)) return `stream a snapshot to ${dest} on this machine, and verify it`;
    const pruning = keep ? `; then delete this cluster's backups there but for the last ${keep}` : '';
    return `stream a snapshot to a dated file in ${dest} on this machine, and verify it${pruning}`;
  },

  run({ host, dest, keep }, live) {
    if (dest === STANDARD_OUTPUT) return toOutput(live, host);
    if (isDirectoryDest(dest)) return toDirectory(live, host, dest, keep);
    return downloadFrom(live, host, dest, 'Give -e dest= a file in a directory that exists and has room.');
  },
};

/**
 * Saves a member's snapshot at `dest`, whole or not at all. `fix` is for a file that cannot be written.
 * `check` gets the file before it has its name, and may reject it.
 */
export async function downloadFrom(
  live: Live,
  host: string,
  dest: string,
  fix: string,
  check?: (path: string) => Promise<void>,
): Promise<void> {
  const part = `${dest}.${process.pid}.part`;
  try {
    await pipeline(
      snapshotOf(live, rowOf(live.before, host)),
      createWriteStream(part, { flags: 'wx', mode: 0o600, flush: true }),
    );
    await check?.(part);
    if (existsSync(dest)) await link(dest, `${dest}.quorate-${stamp(new Date()).slice(0, -1)}`);
    await rename(part, dest);
  } catch (error) {
    await rm(part, { force: true });
    if (error instanceof QuorateError) throw error;
    throw new QuorateError(`${dest} cannot be written: ${messageOf(error)}`, fix, { cause: error });
  }
}

async function toDirectory(live: Live, host: string, dir: string, keep: number | undefined): Promise<void> {
  const fix = 'Give -e dest= a directory that can be written and has room.';
  await mkdir(dir, { recursive: true, mode: 0o700 }).catch((cause) => {
    throw new QuorateError(`${dir} cannot be made: ${messageOf(cause)}`, fix, { cause });
  });
  const name = backupName(new Date(), live.before.id);
  await downloadFrom(live, host, join(dir, name), fix, (path) => expectSound(path, host, live));
  live.notice?.(`Saved ${join(dir, name)}`);
  if (keep === undefined) return;
  const deleted = await pruneBackups(dir, name, keep).catch((cause) => {
    const message = `${name} is saved, but older backups cannot be deleted: ${messageOf(cause)}`;
    throw new QuorateError(message, `Check the owner and the mode of ${dir}.`, { cause });
  });
  for (const each of deleted) live.notice?.(`Deleted ${join(dir, each)}`);
}

/** etcd's checksum also fits a database that is damaged on the member's disk, and that must not displace sound backups. */
async function expectSound(path: string, host: string, live: Live): Promise<void> {
  live.progress('reading it back');
  await readSnapshot(path).catch((cause) => {
    if (!(cause instanceof DamagedSnapshot)) throw cause;
    throw new QuorateError(
      `The snapshot of ${host} is not sound, so it was not kept and no backup was deleted: ${cause.problem}`,
      'Compare the members: quorate status --deep. To keep such a snapshot all the same, give -e dest= a file.',
      { cause },
    );
  });
}

async function toOutput(live: Live, host: string): Promise<void> {
  const { output } = live;
  if (!output) throw new QuorateError('dest=- has nowhere to go', 'Give apply() the option openOutput.');
  for await (const chunk of snapshotOf(live, rowOf(live.before, host))) {
    // Each write is awaited, so that a failure of the last one fails the backup too.
    const cause = await new Promise((written) => output.write(chunk, written));
    if (!cause) continue;
    throw new QuorateError(
      `Standard output did not take the whole snapshot: ${messageOf(cause)}`,
      'Discard what was written, and see why the program or the disk behind it failed.',
      { cause },
    );
  }
}
