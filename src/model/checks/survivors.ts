// Whether a cluster without quorum can get it back with nothing lost.

import { hasAddress } from '../cluster/address.js';
import type { Cluster, HostRow, MemberRow } from '../cluster/cluster.js';
import { hostRows, managedRows, tally } from '../cluster/cluster.js';
import { dataOf, holdsDataOf } from '../cluster/data.js';
import { dataDirOf } from '../facts/settings.js';
import { hostOf, sameUrls } from '../facts/urls.js';
import { obstacleAt } from './unasked.js';

/** The voters that still have their data, on hosts that can be reached and are not listed as broken. */
export function survivorsOf(cluster: Cluster): (HostRow & MemberRow)[] {
  // The seed of a new cluster has new data, whatever was broken there before.
  const seed = cluster.rebuild?.seeded ? cluster.rebuild.intent.host : undefined;
  return managedRows(cluster).filter(
    (row) =>
      row.verdict !== 'joining' &&
      !row.member.learner &&
      (!row.host.broken || (row.host.wanted && row.name === seed)) &&
      holdsDataOf(cluster.facts, row.machine, row.member),
  );
}

/** Whether the survivors are enough for quorum, once they run and reach one another. */
export function canRegainQuorum(cluster: Cluster): boolean {
  const survivors = survivorsOf(cluster);
  // If all that a guessed list counts on already run, and there is no quorum, then the real list is longer.
  const guessFailed = cluster.guessed && survivors.every((row) => row.verdict === 'unresponsive' && !obstacleAt(row));
  return !guessFailed && canElect(survivors, tally(cluster).needed);
}

/** A member gets the votes of those that it can talk to, and whose logs are not ahead of its own. */
export function canElect(rows: (HostRow & MemberRow)[], needed: number): boolean {
  // A member that has moved gets back in by dialling one that has not. Two that have moved cannot find each other.
  const talk = (a: HostRow & MemberRow, b: HostRow & MemberRow): boolean =>
    a === b || !hasLeftItsUrl(a) || !hasLeftItsUrl(b);
  // Each goes by the list in its own database, which may be longer than the latest.
  const neededBy = ({ machine }: HostRow): number => {
    const stored = machine.etcd && machine.disks[dataDirOf(machine.etcd.settings)]?.stored?.members;
    const own = stored?.filter((member) => !member.learner);
    return Math.max(needed, Math.floor((own?.length ?? 0) / 2) + 1);
  };
  return rows.some(
    (candidate) =>
      rows.filter((row) => talk(candidate, row) && progressOf(row) <= progressOf(candidate)).length >=
      neededBy(candidate),
  );
}

/** Whether its peers dial an address that its host no longer has. */
export function hasLeftItsUrl({ machine, member, relocation }: HostRow & MemberRow): boolean {
  const stillThere = member.peerUrls.some((url) => hasAddress(machine, hostOf(url)));
  return relocation !== undefined && !stillThere && !sameUrls(member.peerUrls, relocation.peerUrls);
}

/** How far its log has come. A member that answers knows; of one that does not, the database tells. */
export function progressOf({ answer, machine }: HostRow): number {
  return answer?.raftIndex ?? machine.appliedIndex ?? 0;
}

/** The most advanced first. */
export function byProgress<R extends HostRow>(rows: R[]): R[] {
  return [...rows].sort((a, b) => progressOf(b) - progressOf(a));
}

/** The voters that a snapshot can be taken from. A retired one keeps its verdict when its data is gone. */
export function snapshotSources(cluster: Cluster): (HostRow & MemberRow)[] {
  return managedRows(cluster).filter(
    ({ verdict, up, machine }) =>
      verdict !== 'joining' && (verdict !== 'retired' || up || dataOf(cluster.facts, machine)),
  );
}

/** Learners and removed members that hold the cluster's data. No cluster can be forced from them, but a backup can be made. */
export function lastCopies(cluster: Cluster): HostRow[] {
  return hostRows(cluster, 'joining', 'stale', 'retired', 'unknown').filter(
    ({ machine, name }) =>
      machine.etcd &&
      dataOf(cluster.facts, machine)?.clusterId === cluster.id &&
      cluster.id &&
      !cluster.packageDefaults.includes(name),
  );
}
