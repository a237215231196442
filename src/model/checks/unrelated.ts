import { type Cluster, hostRows, managedRows } from '../cluster/cluster.js';
import { aliasesOf } from '../cluster/match.js';
import { rebuildOf } from '../cluster/membership.js';
import { hostOf } from '../facts/urls.js';
import { blocker, type Finding } from '../plan.js';
import { listed } from '../words.js';

/** Hosts may stay in [new_etcd] after they join, so theirs can be the cluster. But something must tie it to [etcd]. */
export function unrelatedCluster(cluster: Cluster): Finding[] {
  if (cluster.desired.vars.etcd_cluster_id || rebuildOf(cluster.facts)) return [];
  const older = hostRows(cluster).filter(({ host }) => host.established || host.retired || host.broken);
  const holders = managedRows(cluster);
  if (!older.some(({ host }) => host.established) || older.some((row) => row.member) || holders.length === 0) return [];
  // A joiner's config names the members of that day, even one that an interrupted run has since removed.
  const named = holders
    .flatMap(({ site }) => site.etcd?.settings['initial-cluster']?.split(',') ?? [])
    .map((entry) => entry.trim().split('='))
    .flatMap(([name = '', url = '']) => [name, hostOf(url)]);
  if (older.some(({ host, site }) => aliasesOf(host, site).some((alias) => named.includes(alias)))) return [];
  return [
    blocker(
      null,
      `No host in [etcd] holds a cluster, and nothing ties them to cluster ${cluster.id} on ${listed(holders.map((row) => row.name))} in [new_etcd]`,
      `If that is the cluster you mean, add -e etcd_cluster_id=${cluster.id}. If not, take its hosts out of the inventory.`,
    ),
  ];
}
