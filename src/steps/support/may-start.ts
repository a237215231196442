import { forceFlagFindings } from '../../model/checks/health.js';
import { outgrownProgram } from '../../model/checks/release-path.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { isOurEtcd, notOurs } from '../../model/cluster/ownership.js';
import type { Finding } from '../../model/plan.js';

/** Why a host's etcd may not be started or restarted. */
export function objectionsToStart({ host }: { host: string }, before: Cluster): Finding[] {
  if (!isOurEtcd(before, host)) return [notOurs(host, 'etcd')];
  return [...forceFlagFindings(before, host), ...outgrownProgram(before, host)];
}
