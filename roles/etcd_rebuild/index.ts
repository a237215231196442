import { rebuild, seedNewCluster } from '../../src/procedures/rebuild/index.js';
import { clearLeftovers } from '../../src/procedures/standing.js';
import type { Role } from '../role.js';

/** Goes on with a bootstrap, a restore or a recovery of quorum, where the members bear its intent out. */
export const etcdRebuild: Role = {
  name: 'etcd_rebuild',
  phase: 'Start the new cluster',
  tolerant: true,
  doneByController: true,
  procedures: [rebuild],

  plan(draft) {
    // Before the cluster changes, which could make a leftover look true again.
    if (draft.cluster.conflicts.length === 0) clearLeftovers(draft, 'rebuild');
    seedNewCluster(draft);
  },
};
