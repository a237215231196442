// A directory of dated backups on the operator's machine. It may hold other files, and other clusters' backups.

import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { stamp } from '../../model/words.js';

/** The time, the cluster's ID, and what follows them while the file is being written. */
const OWN_NAME = /^quorate-\d{8}T\d{6}\.\d{3}Z-([0-9a-f]+)\.db(\.\d+\.part)?$/;
/** A file that has not grown for this long was left by a run that was killed. */
const ABANDONED_MS = 3_600_000;

export function backupName(time: Date, clusterId: string | undefined): string {
  // A backup of a cluster whose ID is not known may be any cluster's, so its name is none that is ever pruned.
  return `quorate-${stamp(time)}-${clusterId ?? 'unknown'}.db`;
}

/**
 * Deletes this cluster's backups but for `keep`, of which `newest` is one whatever the clock has done.
 * Gives the names that it deleted.
 */
export async function pruneBackups(dir: string, newest: string, keep: number): Promise<string[]> {
  // After a power cut, the deletions must not be all that has reached the disk.
  const handle = await open(dir);
  await handle.sync().finally(() => handle.close());

  const clusterOf = (name: string): string | undefined => OWN_NAME.exec(name)?.[1];
  const others = (await readdir(dir, { withFileTypes: true }))
    .filter((entry) => entry.isFile() && entry.name !== newest)
    .map(({ name }) => name)
    .filter((name) => clusterOf(name) !== undefined && clusterOf(name) === clusterOf(newest));
  const backups = others.filter((name) => name.endsWith('.db'));
  const doomed = backups
    .sort()
    .reverse()
    .slice(keep - 1);
  for (const name of others.filter((each) => !backups.includes(each))) {
    // Its run may have ended since the directory was read.
    const found = await stat(join(dir, name)).catch(() => undefined);
    if (found && Date.now() - found.mtimeMs > ABANDONED_MS) doomed.push(name);
  }
  await Promise.all(doomed.map((name) => rm(join(dir, name), { force: true })));
  return doomed;
}
