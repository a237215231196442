// A directory of dated backups on the operator's machine. It may hold other files, and other clusters' backups.

import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { clusterOfBackup } from '../../model/facts/backup-name.js';

/** A file that has not grown for this long was left by a run that was killed. */
const ABANDONED_MS = 3_600_000;

/**
 * Deletes this cluster's backups but for `keep`, of which `newest` is one whatever the clock has done.
 * Gives the names that it deleted.
 */
export async function pruneBackups(dir: string, newest: string, keep: number): Promise<string[]> {
  // After a power cut, the deletions must not be all that has reached the disk.
  const handle = await open(dir);
  await handle.sync().finally(() => handle.close());

  const others = (await readdir(dir, { withFileTypes: true }))
    .filter((entry) => entry.isFile() && entry.name !== newest)
    .map(({ name }) => name)
    .filter((name) => clusterOfBackup(name) !== undefined && clusterOfBackup(name) === clusterOfBackup(newest));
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
