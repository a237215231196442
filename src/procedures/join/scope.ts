import { BOOLEAN } from '../../../roles/role.js';
import { type Cluster, type HostRow, hostRows } from '../../model/cluster/cluster.js';

/** Lets `scaleup` use a repairing role only for the sake of a join. */
export interface ForJoins {
  only_for_joins: boolean;
}

export const FOR_JOINS = { only_for_joins: BOOLEAN };

/** Wanted hosts that have yet to become voters. */
export function joiners(cluster: Cluster): HostRow[] {
  return hostRows(cluster, 'new', 'stale', 'joining', 'wiped', 'retired').filter(
    (row) => row.host.wanted && !row.site.unreachable,
  );
}

export function outOfScope(cluster: Cluster, vars: ForJoins): boolean {
  return vars.only_for_joins && joiners(cluster).length === 0;
}
