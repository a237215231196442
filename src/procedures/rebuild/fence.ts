import type { Draft } from '../../../roles/role.js';
import { type Cluster, type HostRow, hostRows, tally, voters } from '../../model/cluster/cluster.js';
import { isEtcdHost } from '../../model/cluster/membership.js';
import { hostFacts } from '../../model/facts/facts.js';
import { sameUrls } from '../../model/facts/urls.js';
import { blocker, type Finding } from '../../model/plan.js';
import { count, listed } from '../../model/words.js';
import { fenceMember } from '../../steps/fence-member.js';
import { clearHost } from '../remove/remove.js';

/** The most advanced first. A member that answers knows its log; of one that does not, the database tells. */
export function byProgress<R extends HostRow>(rows: R[]): R[] {
  const index = ({ answer, site }: HostRow): number => answer?.raftIndex ?? site.appliedIndex ?? 0;
  return [...rows].sort((a, b) => index(b) - index(a));
}

/** Hosts whose etcd is not ours to stop, or cannot be stopped. */
export function notOursToFence(cluster: Cluster): Finding[] {
  const strangers = hostRows(cluster).filter(({ verdict, site }) => verdict === 'foreign' || site.unrecognised);
  const fix = (host: string): string =>
    `Stop etcd on ${host} and move its data away, or take the host out of the inventory.`;
  return [...cluster.conflicts, ...strangers.map(({ name, detail }) => blocker(name, `It ${detail}`, fix(name)))];
}

/** Old voters that stay as they are can come back, and with a majority they take writes. */
export function riskUnfenced(draft: Draft): void {
  const { cluster } = draft;
  const beyond = voters(cluster)
    .filter(({ site, verdict }) => verdict !== 'temporary' && (!site || site.unreachable))
    .map((row) => row.name);
  // With no list to be had, the configs may still name members that the inventory does not.
  const configured = cluster.listed
    ? []
    : hostRows(cluster).flatMap(({ site }) => site.etcd?.settings['initial-cluster']?.split(',') ?? []);
  const unknown = [...new Set(configured)]
    .map((entry) => entry.split('='))
    .filter(
      ([name, url = '']) => !cluster.members.some((member) => member.name === name || sameUrls(member.peerUrls, [url])),
    )
    .filter(([name]) => !hostRows(cluster).some((row) => row.name === name || row.site.etcd?.settings.name === name))
    .map(([name = '']) => name);
  const old = [...beyond, ...unknown];
  const total = tally(cluster).voters + unknown.length;
  if (old.length * 2 <= total) return;
  const message = `${listed(old)} cannot be fenced. As ${old.length} of ${count(total, 'voter')} they would form a second cluster, and take writes, if they came back`;
  draft.risk('unfenced', null, message, 'Make sure that they stay off, or that etcd cannot start on them.');
}

/** Stops every old member that can be reached, and then sets its data aside, except that of `keep`. */
export function fenceAll(draft: Draft, reason: string, keep?: string): void {
  const hosts = draft.cluster.desired.hosts.filter(isEtcdHost).map((host) => host.name);
  // The seed goes last, so that it misses no write that the others could still commit.
  for (const host of [...hosts].sort((a, b) => Number(a === keep) - Number(b === keep))) {
    const { etcd } = hostFacts(draft.cluster.facts, host);
    if (etcd?.running || etcd?.enabled) draft.add(fenceMember, { host }, reason);
  }
  for (const host of hosts) if (host !== keep) clearHost(draft, host, reason);
}
