import { BOOLEAN, type Role } from '../role.js';
import { removeFromCluster, retire, riskOfOrphan } from '../shared/removal.js';
import { FOR_JOINS, type ForJoins, outOfScope } from '../shared/scope.js';

/** Removes dead members. They go before any join, as each one still counts towards the quorum that is needed. */
export const etcdRemoveDead: Role<ForJoins & { rejoining: boolean }> = {
  name: 'etcd_remove_dead',
  variables: { ...FOR_JOINS, rejoining: BOOLEAN },

  plan(draft, { vars, hosts }) {
    if (outOfScope(draft.cluster, vars)) return;
    for (const row of draft.cluster.rows.filter((each) => each.dead && (!each.host || hosts.includes(each.name)))) {
      if (row.verdict === 'retired') retire(draft, row.name);
      else if (row.verdict === 'wiped' && vars.rejoining) removeFromCluster(draft, row, row.detail);
      else if (row.verdict === 'orphaned' && removeFromCluster(draft, row, row.detail)) riskOfOrphan(draft, row);
    }
  },
};
