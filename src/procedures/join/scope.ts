import { type Cluster, type HostRow, hostRows } from '../../model/cluster/cluster.js';
import type { Scope } from '../draft.js';

/** Wanted hosts that have yet to become voters. */
export function joiners(cluster: Cluster): HostRow[] {
  return hostRows(cluster, 'new', 'stale', 'joining', 'wiped', 'retired').filter(
    (row) => row.host.wanted && !row.machine.unreachable,
  );
}

export function outOfScope(cluster: Cluster, scope: Scope): boolean {
  return scope.onlyForJoins === true && joiners(cluster).length === 0;
}
