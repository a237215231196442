import { forceFlagFindings } from '../../model/checks/health.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { isOurEtcd, notOurs } from '../../model/cluster/ownership.js';
import type { Finding } from '../../model/plan.js';

/** Why a host's etcd may not be started or restarted. */
export function objectionsToStart({ host }: { host: string }, before: Cluster): Finding[] {
  return isOurEtcd(before, host) ? forceFlagFindings(before, host) : [notOurs(host, 'etcd')];
}
