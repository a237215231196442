import { leftUnwell, mayChangeMembers } from '../../src/model/checks/health.js';
import { verdictsThatStop } from '../../src/model/checks/verdicts.js';
import { alarmsOf, managedRows } from '../../src/model/cluster/cluster.js';
import { dataDirOf } from '../../src/model/facts/settings.js';
import { asWarning, blocker } from '../../src/model/plan.js';
import { size } from '../../src/model/words.js';
import { rebuildInTheWay } from '../../src/procedures/rebuild/state.js';
import { inRestartOrder } from '../../src/procedures/restart.js';
import { ensureSnapshot } from '../../src/procedures/snapshot.js';
import { addTemporaryVoterIfNeeded, temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import { compactHistory } from '../../src/steps/compact-history.js';
import { defragmentMember } from '../../src/steps/defragment-member.js';
import { disarmAlarm } from '../../src/steps/disarm-alarm.js';
import type { Role } from '../role.js';
import { littleToGain } from './gain.js';

/** Defragments the members one at a time, the leader last. Under a NOSPACE alarm it compacts first, and disarms after. */
export const etcdDefrag: Role = {
  name: 'etcd_defrag',
  phase: 'Defragment',
  obeysLimit: true,
  procedures: [temporaryVoter],
  once: () => true,
  tolerant: true,

  plan(draft, { hosts }) {
    const { cluster } = draft;
    const full = alarmsOf(cluster).some(({ alarm }) => alarm === 'NOSPACE');
    // A member in doubt can be replaced only once the alarm is gone, so under an alarm it must not stop this.
    const inDoubt = verdictsThatStop(cluster).map((each) =>
      full && cluster.conflicts.length === 0 ? asWarning(each) : each,
    );
    if (draft.report(...rebuildInTheWay(cluster)) || draft.report(...inDoubt)) return;
    const asked = managedRows(draft.cluster).filter((row) => hosts.includes(row.name) && row.up && !row.member.learner);
    // Under the alarm, the gain shows only after the compaction, and every member has to shrink.
    const skipped = full ? [] : asked.flatMap((row) => littleToGain(row, cluster.desired.vars) ?? []);
    draft.report(...skipped);
    const rows = asked.filter(({ name }) => !skipped.some(({ host }) => host === name));
    // etcd writes a new database beside the old one.
    const cramped = rows.flatMap(({ name, machine, answer }) => {
      const free = machine.disks[dataDirOf(machine.etcd?.settings ?? {})]?.freeBytes ?? Number.POSITIVE_INFINITY;
      const needed = 1.2 * (answer?.dbBytesInUse ?? 0);
      return free < needed
        ? [
            blocker(
              'disk-full',
              name,
              `Its disk has ${size(free)} free, and defragmenting needs ${size(needed)}`,
              `Free disk space on ${name}.`,
            ),
          ]
        : [];
    });
    if (draft.report(...mayChangeMembers(draft.cluster), ...cramped)) return;
    const reason = full ? 'the database is over its quota' : 'the playbook asks for it';
    if (full) {
      ensureSnapshot(draft, 'before old revisions are dropped');
      draft.add(compactHistory, { host: null }, reason);
    }
    for (const host of inRestartOrder(draft, rows)) {
      addTemporaryVoterIfNeeded(draft, host);
      draft.add(defragmentMember, { host }, reason);
    }
    if (full) draft.add(disarmAlarm, { host: null }, 'etcd takes no write until it is cleared');
    draft.report(...leftUnwell(draft.cluster));
  },
};
