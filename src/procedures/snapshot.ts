import { mayBeCorrupt } from '../model/checks/alarms.js';
import { mayAdminister } from '../model/checks/login.js';
import { lastCopies, snapshotSources } from '../model/checks/survivors.js';
import { type Cluster, databaseBytes, type HostRow } from '../model/cluster/cluster.js';
import { STATE_DIR } from '../model/facts/intent.js';
import { blocker } from '../model/plan.js';
import { size } from '../model/words.js';
import { saveSnapshot, snapshotDirOf } from '../steps/save-snapshot.js';
import type { Draft } from './draft.js';

const SNAPSHOTS_KEPT = 5;

export function snapshotsToKeep({ desired }: Cluster): number {
  return desired.vars.etcd_snapshot_keep ?? SNAPSHOTS_KEPT;
}

/** One snapshot for the plan, on a member that is staying and has room. */
export function ensureSnapshot(draft: Draft, reason: string, leaving?: string): void {
  if (draft.cluster.facts.snapshotSaved) return;
  const rank = (row: HostRow): number => (row.up ? 0 : 2) + (row.host.wanted && row.name !== leaving ? 0 : 1);
  const members = snapshotSources(draft.cluster);
  // A learner refuses a snapshot, and the answer on any other row may have come from another host.
  const onDisk = lastCopies(draft.cluster).filter(({ answer }) => !answer);
  const rows = (members.length > 0 ? members : onDisk).sort((a, b) => rank(a) - rank(b));
  const sound = rows.filter((row) => !mayBeCorrupt(draft.cluster, row));
  const usable = sound.length > 0 ? sound : rows;
  const best = usable.filter((row) => row.up === usable[0]?.up);
  const row = best.find((each) => hasRoom(draft, each)) ?? best[0];
  if (row) snapshotOn(draft, row, reason);
}

export function snapshotOn(draft: Draft, row: HostRow, reason: string): void {
  draft.report(...mayAdminister(draft.cluster));
  if (!hasRoom(draft, row)) {
    const message = `${STATE_DIR} has no room for a snapshot of ${size(databaseBytes(draft.cluster))}`;
    draft.report(
      blocker(
        'disk-full',
        row.name,
        message,
        `Free disk space on ${row.name}; old snapshots are in ${snapshotDirOf(row.machine)}.`,
      ),
    );
  }
  draft.add(saveSnapshot, { host: row.name, keep: snapshotsToKeep(draft.cluster) }, reason);
}

/** With as much again to spare, as the member's own data may be on the same disk. */
function hasRoom({ cluster }: Draft, { machine }: HostRow): boolean {
  return (machine.disks[STATE_DIR]?.freeBytes ?? Number.POSITIVE_INFINITY) > 2 * databaseBytes(cluster);
}
