import type { Draft } from '../../roles/role.js';
import { mayAdminister } from '../model/checks/health.js';
import { type Cluster, databaseBytes, type HostRow, managedRows } from '../model/cluster/cluster.js';
import { STATE_DIR } from '../model/facts/intent.js';
import { blocker } from '../model/plan.js';
import { size } from '../model/words.js';
import { saveSnapshot } from '../steps/save-snapshot.js';

export function snapshotsToKeep({ desired }: Cluster): number {
  return desired.vars.etcd_snapshot_keep ?? 5;
}

/** One snapshot for the plan, on a member that is staying and has room. */
export function ensureSnapshot(draft: Draft, reason: string, leaving?: string): void {
  if (draft.has(saveSnapshot)) return;
  const rank = (row: HostRow): number => (row.up ? 0 : 2) + (row.host.wanted && row.name !== leaving ? 0 : 1);
  const rows = managedRows(draft.cluster)
    .filter((row) => row.verdict !== 'joining')
    .sort((a, b) => rank(a) - rank(b));
  const best = rows.filter((row) => row.up === rows[0]?.up);
  const row = best.find((each) => hasRoom(draft, each)) ?? best[0];
  if (row) snapshotOn(draft, row, reason);
}

export function snapshotOn(draft: Draft, row: HostRow, reason: string): void {
  draft.report(...mayAdminister(draft.cluster));
  if (!hasRoom(draft, row)) {
    const message = `${STATE_DIR} has no room for a snapshot of ${size(databaseBytes(draft.cluster))}`;
    draft.report(
      blocker(row.name, message, `Free disk space on ${row.name}; old snapshots are in ${STATE_DIR}/snapshots.`),
    );
  }
  draft.add(saveSnapshot, { host: row.name, keep: snapshotsToKeep(draft.cluster) }, reason);
}

/** With as much again to spare, as the member's own data may be on the same disk. */
function hasRoom({ cluster }: Draft, { site }: HostRow): boolean {
  return (site.disks[STATE_DIR]?.freeBytes ?? Number.POSITIVE_INFINITY) > 2 * databaseBytes(cluster);
}
