import { type Cluster, voters } from '../model/cluster/cluster.js';
import { has } from '../model/releases/lookup.js';
import { count, unique } from '../model/words.js';
import type { Fleet } from '../remote/fleet.js';
import { poll } from '../remote/poll.js';
import { readAhead } from '../remote/read-ahead.js';
import { etcdOf } from '../steps/support/members.js';

/** `agree` is null where the hashes could not be compared, and `note` says why. */
export interface Consistency {
  agree: boolean | null;
  revision?: number;
  hashes: { name: string; hash: number }[];
  note?: string;
}

const HASH_MS = 120_000;
const CATCH_UP_MS = 30_000;

/** Compares the voters' key-value hashes at one revision. A member applies no write while it hashes, so they take turns. */
export async function compareHashes(cluster: Cluster, fleet: Fleet): Promise<Consistency> {
  const rows = voters(cluster).filter((row) => row.up);
  if (rows.length < 2) return { agree: null, hashes: [], note: 'fewer than two voters answer' };
  if (!has(cluster.version, 'hash-keys'))
    return { agree: null, hashes: [], note: `etcd ${cluster.version} cannot hash its keys` };
  let result: Consistency = { agree: null, hashes: [] };
  // A compaction between two of the answers spoils the comparison, so it is made again.
  const note = await poll(5000, async () => {
    const statuses = await Promise.all(rows.map(async (row) => (await etcdOf(fleet, cluster, row)).status()));
    const revision = Math.min(...statuses.map((status) => status.revision));
    const answers = [];
    for (const row of rows) {
      const etcd = await etcdOf(fleet, cluster, row);
      await readAhead(fleet, row);
      answers.push({ name: row.name, ...(await etcd.hashKV(revision, HASH_MS)) });
      // A read waits until it has caught up.
      if (cluster.quorum) await etcd.read(CATCH_UP_MS);
    }
    if (unique(answers.map((answer) => answer.compactRevision)).length > 1)
      return 'the members are compacted to different revisions';
    const hashes = answers.map(({ name, hash }) => ({ name, hash }));
    result = { agree: unique(hashes.map(({ hash }) => hash)).length === 1, revision, hashes };
    return undefined;
  });
  return { ...result, note };
}

export function consistencyText({ agree, revision, hashes, note }: Consistency): string {
  if (agree === null) return `Key-value hashes were not compared: ${note}`;
  if (agree) return `Key-value hashes agree on ${count(hashes.length, 'voter')} at revision ${revision}`;
  return `Key-value hashes DIFFER at revision ${revision}: ${hashes.map(({ name, hash }) => `${name} ${hash}`).join(', ')}`;
}
