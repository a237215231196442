// Nothing is stopped, disabled or set aside unless it is shown to be this cluster's. A group in the inventory is no proof.

import type { Disk } from '../facts/facts.js';
import { hostFacts } from '../facts/facts.js';
import { dataDirOf } from '../facts/settings.js';
import type { Finding } from '../plan.js';
import { blocker } from '../plan.js';
import type { Cluster } from './cluster.js';
import { hostRows } from './cluster.js';
import { dataOf, holdsOtherCluster, isPackageDefault } from './data.js';

/** Whether the etcd service on this host may be stopped. */
export function isOurEtcd(cluster: Cluster, host: string): boolean {
  const machine = hostFacts(cluster.facts, host);
  if (dataOf(cluster.facts, machine)) return !holdsOtherCluster(cluster.facts, machine, cluster.id);
  // With no data there is no ID to go by, and none to lose.
  const row = hostRows(cluster).find(({ name }) => name === host);
  return row !== undefined && row.verdict !== 'foreign';
}

/** The data directories on this host that are in use, and may be set aside. */
export function ourDataDirs(cluster: Cluster, host: string): string[] {
  const machine = hostFacts(cluster.facts, host);
  const own = machine.etcd && dataDirOf(machine.etcd.settings);
  const defaultId = isPackageDefault(cluster.facts, machine) ? dataOf(cluster.facts, machine)?.clusterId : undefined;
  const isOurs = ([dir, { clusterId, content }]: [string, Disk]): boolean => {
    if (clusterId && content !== 'blank') return clusterId === cluster.id || clusterId === defaultId;
    // What a failed start leaves names no cluster. In a directory of some other etcd, it is not ours to judge.
    return dir === (own ?? dir) || content === 'blank';
  };
  const used = Object.entries(machine.disks).filter(([, disk]) => disk.used);
  return used.length > 0 && isOurEtcd(cluster, host)
    ? used
        .filter(isOurs)
        .map(([dir]) => dir)
        .sort()
    : [];
}

export function notOurs(host: string, what: string): Finding {
  const fix = `If it is not needed, stop etcd on ${host} and move its data away. Otherwise take the host out of the inventory.`;
  return blocker(
    'foreign-etcd',
    host,
    `Its ${what} is not shown to be this cluster's, so quorate leaves it alone`,
    fix,
  );
}
