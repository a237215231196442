import type { Cluster, Row } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { minorOf } from '../../model/facts/version.js';
import { poll } from '../../remote/poll.js';
import type { Live } from '../step.js';
import { etcdOf } from './members.js';

/** The leader looks at the members' versions every four seconds, and each member then at its own storage. */
export const VERSION_MS = 30_000;

/** Waits until each of these members has a cluster version that `fits`, and from 3.6 on a storage version too. */
export async function awaitVersion(
  { fleet, progress }: Live,
  cluster: Cluster,
  rows: Row[],
  wanted: string,
  fits: (version: string) => boolean,
): Promise<void> {
  const lag = async (row: Row): Promise<string | undefined> => {
    const etcd = await etcdOf(fleet, cluster, row);
    const [agreed, { storageVersion }] = await Promise.all([etcd.clusterVersion(), etcd.status()]);
    if (!fits(agreed)) return `${row.name} has the cluster version ${minorOf(agreed)}`;
    return storageVersion && !fits(storageVersion)
      ? `${row.name} still stores its data as ${minorOf(storageVersion)} does`
      : undefined;
  };
  const problem = await poll(VERSION_MS, async () => {
    const behind = (await Promise.all(rows.map(lag))).find(Boolean);
    if (behind) progress(`waiting for etcd to move to ${wanted}`);
    return behind;
  });
  if (problem)
    throw new QuorateError(
      `etcd has not moved to ${wanted}: ${problem}`,
      'Its leader must reach every member for that. Look at `quorate status`, then run the same command again.',
    );
}
