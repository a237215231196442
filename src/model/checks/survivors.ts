// Whether a cluster without quorum can get it back with nothing lost.

import { hasAddress } from '../cluster/address.js';
import type { Cluster, HostRow, MemberRow } from '../cluster/cluster.js';
import { managedRows, tally } from '../cluster/cluster.js';
import { dataOf } from '../cluster/data.js';
import { hostOf } from '../facts/urls.js';

/** The voters that still have their data, on hosts that can be reached and are not listed as broken. */
export function survivorsOf(cluster: Cluster): (HostRow & MemberRow)[] {
  return managedRows(cluster).filter(
    (row) => row.verdict !== 'joining' && !row.member.learner && !row.host.broken && holdsItsData(cluster, row),
  );
}

function holdsItsData({ facts }: Cluster, { site, member }: HostRow & MemberRow): boolean {
  return dataOf(facts, site)?.memberId === member.id;
}

/** Whether the survivors are enough for quorum, once they run and reach one another. */
export function canRegainQuorum(cluster: Cluster): boolean {
  const survivors = survivorsOf(cluster);
  const { needed, voters: total } = tally(cluster);
  // A member that has moved gets back in by dialling one that has not.
  const oneStayed = survivors.some(
    ({ verdict, site, member }) => verdict !== 'moved' || member.peerUrls.some((url) => hasAddress(site, hostOf(url))),
  );
  // If all that a guessed list counts on already run, and there is no quorum, then the real list is longer.
  const guessFailed = cluster.guessed && survivors.every(({ verdict }) => verdict === 'unresponsive');
  return survivors.length >= needed && (oneStayed || total === 1) && !guessFailed;
}
