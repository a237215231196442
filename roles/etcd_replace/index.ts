import { withinReach } from '../../src/model/checks/health.js';
import { verdictsThatStop } from '../../src/model/checks/verdicts.js';
import { blocker } from '../../src/model/plan.js';
import { clearHost, removeFromCluster, rowToReplace } from '../../src/procedures/remove/remove.js';
import type { Role } from '../role.js';

/** Removes the member of `-e member=HOST` and sets its data aside, so that `etcd_join` brings it back. */
export const etcdReplace: Role = {
  name: 'etcd_replace',
  once: () => true,
  tolerant: true,

  plan(draft) {
    const { cluster } = draft;
    const row = rowToReplace(cluster);
    const { site, member, verdict } = row;
    const twin = cluster.rows.find((other) => other !== row && member && other.member === member);
    const refused = draft.report(
      ...verdictsThatStop(cluster, row.name),
      ...withinReach(site),
      ...(twin
        ? [
            blocker(
              row.name,
              `${twin.name} may be the same member`,
              `Move the data of the host that is not, and plan again.`,
            ),
          ]
        : []),
      ...(verdict === 'foreign' && site.etcd?.running
        ? [blocker(row.name, `It ${row.detail}, and runs it`, 'Take it out of that cluster and stop it first.')]
        : []),
    );
    // A join that is under way is the replacement.
    if (refused || verdict === 'joining') return;
    const reason = 'the playbook asks to replace it';
    if (removeFromCluster(draft, row, reason)) clearHost(draft, row.name, reason);
  },
};
