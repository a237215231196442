// How full the members' databases are, and what would make room in them.

import { QUOTA_WARNING } from '../model/checks/strain.js';
import { alarmsOf } from '../model/cluster/cluster.js';
import { quotaOf } from '../model/facts/settings.js';
import { size } from '../model/words.js';
import { type Examination, reconfigure, runningMembers, runningSettings } from './examination.js';
import { GIB, MIB, sum } from './figures.js';
import { latest } from './measure/metrics.js';

export interface Database {
  host: string;
  /** Of the file, which is what the quota limits. */
  bytes: number;
  /** Less the free pages, which only defragmenting gives back. */
  bytesInUse: number;
  /** Infinite where it is turned off. */
  quota: number;
  revision?: number;
}

/** A remedy is enough if it brings the database under this share of its quota. */
const ROOMY = 0.6;
/** etcd advises against a larger quota. */
const LARGEST_QUOTA = 8 * GIB;
/** What etcd stores with each key besides its name and value, roughly. */
const KEY_OVERHEAD_BYTES = 100;
/** bbolt's pages are seldom full, and a database that was only just compacted may be this much larger than its keys. */
const PAGE_FACTOR = 1.5;

export function databasesOf(examination: Examination): Database[] {
  return runningMembers(examination).flatMap(({ name, etcd, answer, observed: { metrics } }) => {
    const bytes = latest(metrics, 'etcd_mvcc_db_total_size_in_bytes') ?? answer?.dbBytes;
    if (!bytes) return [];
    const bytesInUse = latest(metrics, 'etcd_mvcc_db_total_size_in_use_in_bytes') ?? answer?.dbBytesInUse ?? bytes;
    const reported = latest(metrics, 'etcd_server_quota_backend_bytes');
    const quota = quotaOf(reported ? { 'quota-backend-bytes': String(reported) } : runningSettings(etcd));
    return [{ host: name, bytes, bytesInUse, quota, revision: answer?.revision }];
  });
}

export function isOutOfSpace({ cluster }: Examination): boolean {
  return alarmsOf(cluster).some(({ alarm }) => alarm === 'NOSPACE');
}

/** What the current keys would take in a database with no history. Nothing, unless all of them were counted. */
function currentBytes({ prefixes: sizes }: Examination): number | undefined {
  if (!sizes || sum(sizes.prefixes.map(({ keys }) => keys)) < sizes.keys) return undefined;
  return PAGE_FACTOR * (sum(sizes.prefixes.map(({ bytes }) => bytes)) + sizes.keys * KEY_OVERHEAD_BYTES);
}

/** What fills the fullest database, and the least drastic way to make room. It is the same for every member. */
export function remedyForSpace(examination: Examination): { filledBy?: string; fix: string } {
  const databases = databasesOf(examination);
  const [fullest] = databases.toSorted((a, b) => b.bytesInUse / b.quota - a.bytesInUse / a.quota);
  const alarmed = isOutOfSpace(examination);
  const defrag = 'quorate apply defrag';
  const andClear = alarmed ? ' and clear the alarm' : '';
  if (!fullest) return { fix: `Free space in the database${andClear}: ${defrag}` };
  const { bytes, bytesInUse, quota, revision } = fullest;
  if (bytesInUse < ROOMY * quota) {
    const filledBy = bytes >= QUOTA_WARNING * quota ? `${size(bytes - bytesInUse)} of it is free pages` : undefined;
    return { filledBy, fix: `Give the free pages back${andClear}: ${defrag}` };
  }

  const current = currentBytes(examination);
  if (current !== undefined && current < ROOMY * quota && revision) {
    // Under an alarm, the playbook compacts by itself.
    const now = alarmed
      ? `Drop the old revisions and clear the alarm: ${defrag}`
      : `Drop the old revisions: quorate etcdctl -- compact --physical ${revision}\nThen give their space back: ${defrag}`;
    const policy = { 'auto-compaction-retention': '1' };
    const compacts = runningMembers(examination).some(({ etcd }) =>
      /[1-9]/.test(runningSettings(etcd)['auto-compaction-retention'] ?? ''),
    );
    const later = compacts
      ? ''
      : `\nTo keep only an hour of them from now on: ${reconfigure(examination.cluster, policy)}`;
    return { filledBy: `current keys need about ${size(current)}, and the rest is old revisions`, fix: now + later };
  }

  const filledBy =
    current === undefined
      ? 'its keys could not all be counted, so much of it may be old revisions'
      : 'it is mostly current keys';
  const wanted = 2 ** Math.ceil(Math.log2(2 * Math.max(...databases.map((each) => each.bytes))));
  const raised = Math.min(Math.max(wanted, MIB), LARGEST_QUOTA);
  if (bytesInUse >= QUOTA_WARNING * raised) {
    const fix = `etcd advises against a quota over ${LARGEST_QUOTA / GIB} GiB. Have the clients delete the keys that they do not need, and then: ${defrag}`;
    return { filledBy, fix };
  }
  const setting = { 'quota-backend-bytes': String(raised) };
  const raise = `Raise the quota to ${size(raised)}${andClear}: ${reconfigure(examination.cluster, setting)}`;
  const lookCloser =
    '\nTo see what fills it, give a longer --window, or take a backup and run `quorate snapshot` on it.';
  return { filledBy, fix: current === undefined ? raise + lookCloser : raise };
}
