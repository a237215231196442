import { closeRebuild } from '../../src/procedures/rebuild/index.js';
import type { Role } from '../role.js';

/** Ends a bootstrap, a restore or a recovery of quorum. */
export const etcdRebuilt: Role = {
  name: 'etcd_rebuilt',
  phase: 'Clean up',
  doneByController: true,
  plan: closeRebuild,
};
