import { rebuild } from '../../src/procedures/rebuild/index.js';
import { beginRecovery } from '../../src/procedures/rebuild/recover-quorum.js';
import type { Role } from '../role.js';

/** Forces a new cluster from the most advanced survivor, and joins the other hosts to it. */
export const etcdRecoverQuorum: Role = {
  name: 'etcd_recover_quorum',
  phase: 'Start the new cluster',
  job: 'recovery',
  once: () => true,
  tolerant: true,
  procedures: [rebuild],
  plan: beginRecovery,
};
