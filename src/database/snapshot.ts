import { closeSync, openSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { messageOf, QuorateError } from '../model/errors.js';
import { Damaged, isDamage } from './bolt.js';
import { BoltFile } from './bolt-file.js';
import { checkChecksum, DIGEST_BYTES } from './checksum.js';
import { KeyTable } from './key-table.js';
import { type Prefix, PrefixTally, sumOf } from './prefix-tally.js';
import { changeIn, revisionIn } from './revisions.js';

/** Their table takes 60 MB. A file with more changes than this is read several times, each for a share of its keys. */
const KEYS_AT_ONCE = 4_000_000;
/** That of a cluster that was never written to. */
const FIRST_REVISION = 1;
/** A compaction may have dropped the last change, if that was a deletion. */
const COMPACTIONS = ['scheduledCompactRev', 'finishedCompactRev'];

export interface SnapshotSummary {
  revision: number;
  /** Those that exist at that revision. */
  keys: number;
  /** The size of the file. */
  bytes: number;
  /** The largest first. */
  prefixes: Prefix[];
}

/** The file is no whole snapshot. `problem` says why, without naming it. */
export class DamagedSnapshot extends QuorateError {
  constructor(
    path: string,
    readonly problem: string,
    options?: ErrorOptions,
  ) {
    const fix = 'If it is compressed or encrypted, unpack it first. Otherwise copy it again, or use another backup.';
    super(`${path} is no sound snapshot: ${problem}`, fix, options);
  }
}

/** Checks a snapshot's checksum and every tree in it, and says what it holds. */
export async function readSnapshot(path: string, keysAtOnce = KEYS_AT_ONCE): Promise<SnapshotSummary> {
  const fix = 'Give the path of a snapshot file on this machine.';
  let descriptor: number | undefined;
  try {
    const found = await stat(path);
    if (!found.isFile()) throw new QuorateError(`${path} is not a file`, fix);
    const { problem } = await checkChecksum(path, found.size);
    if (problem) throw new DamagedSnapshot(path, problem);
    descriptor = openSync(path, 'r');
    const { revision, prefixes } = contentsOf(new BoltFile(descriptor, found.size - DIGEST_BYTES), keysAtOnce);
    return { revision, keys: sumOf(prefixes).keys, bytes: found.size, prefixes };
  } catch (error) {
    if (error instanceof Error && 'syscall' in error)
      throw new QuorateError(`${path} cannot be read: ${messageOf(error)}`, fix, { cause: error });
    if (!isDamage(error)) throw error;
    const detail = error instanceof Damaged ? error.message : 'an entry is cut short';
    throw new DamagedSnapshot(path, `its checksum matches, but ${detail}`, { cause: error });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function contentsOf(db: BoltFile, keysAtOnce: number): Pick<SnapshotSummary, 'revision' | 'prefixes'> {
  const counts = db.check();
  const changes = counts.get('key');
  if (changes === undefined || !counts.has('meta')) throw new Damaged("it lacks etcd's buckets");

  const table = new KeyTable(changes, keysAtOnce);
  const tally = new PrefixTally();
  let last: string | undefined;
  for (let share = 0; share < table.shares; share++) {
    table.beginShare(share);
    for (const entry of db.entries('key')) {
      [last] = entry;
      const { key, deleted, bytes } = changeIn(entry);
      const now = deleted ? 0 : bytes;
      const before = table.swap(key, now);
      if (before === undefined) continue;
      const usage = tally.of(Buffer.from(key.buffer, key.byteOffset, key.length).toString('latin1'));
      usage.keys += Math.sign(now) - Math.sign(before);
      usage.bytes += now - before;
      usage.historyBytes += bytes - now + before;
    }
  }

  let revision = last === undefined ? FIRST_REVISION : revisionIn(last);
  for (const [name, value] of db.entries('meta'))
    if (COMPACTIONS.includes(name)) revision = Math.max(revision, revisionIn(value.toString('latin1')));
  return { revision, prefixes: tally.prefixes() };
}
