import { alarmFindings, mayBeCorrupt } from '../../src/model/checks/alarms.js';
import { mayAdminister } from '../../src/model/checks/login.js';
import { byProgress, lastCopies, snapshotSources } from '../../src/model/checks/survivors.js';
import { isQuorumKnown } from '../../src/model/checks/unasked.js';
import { QuorateError } from '../../src/model/errors.js';
import { isDirectoryDest } from '../../src/model/facts/destination.js';
import { blocker, warning } from '../../src/model/plan.js';
import { ownerOf } from '../../src/owners/index.js';
import { downloadSnapshot } from '../../src/steps/download-snapshot.js';
import type { Role } from '../role.js';

/** Streams a snapshot to `-e dest=`. Nothing that is wrong with the cluster keeps it from trying. */
export const etcdBackup: Role = {
  name: 'etcd_backup',
  phase: 'Take a backup',
  once: () => true,
  tolerant: true,
  readOnly: true,

  plan(draft, { hosts }) {
    const { cluster } = draft;
    const { dest, keep } = cluster.desired.vars;
    if (!dest)
      throw new QuorateError('backup needs to know where to save the snapshot', 'Pass -e dest=FILE, or -e dest=DIR/.');
    if (keep !== undefined && !isDirectoryDest(dest))
      throw new QuorateError(
        `keep is for a directory, and dest is ${dest}`,
        'End dest with a slash, or leave keep out.',
      );
    const members = snapshotSources(cluster).filter((row) => hosts.includes(row.name));
    const holders = members.length > 0 ? members : lastCopies(cluster).filter((row) => hosts.includes(row.name));
    const rows = byProgress(holders.filter((row) => !mayBeCorrupt(cluster, row)));
    // A follower spares the leader the load.
    const row = cluster.quorum
      ? (rows.find((each) => each.up && !each.leader) ?? rows.find((each) => each.up))
      : rows[0];
    // Without quorum there is no login, and the database is copied from the disk.
    if (draft.report(...cluster.conflicts, ...(cluster.quorum ? mayAdminister(cluster) : []))) return;
    if (!row) {
      const corrupt = holders.some((each) => mayBeCorrupt(cluster, each));
      const message = `No member with ${corrupt ? 'sound ' : ''}data can be reached`;
      draft.report(
        blocker('no-source', null, message, 'Run `quorate status` to see why.'),
        ...(corrupt ? alarmFindings(cluster) : []),
      );
      return;
    }
    if (!cluster.quorum) {
      draft.report(
        warning(
          'backup-behind',
          row.name,
          `${isQuorumKnown(cluster) ? 'The cluster has no quorum' : 'The members cannot be asked'}, so this member may lack the last writes`,
          'It is the most advanced one that can be reached.',
        ),
      );
    }
    const { backupCaveat } = ownerOf(cluster);
    if (backupCaveat) draft.report(warning('backup-incomplete', null, backupCaveat.message, backupCaveat.fix));
    draft.add(downloadSnapshot, { host: row.name, dest, ...(keep && { keep }) }, 'the playbook asks for a backup');
  },
};
