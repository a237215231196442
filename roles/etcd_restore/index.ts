import { rebuild } from '../../src/procedures/rebuild/index.js';
import { beginRestore, RESTORE_CHECKS } from '../../src/procedures/rebuild/restore.js';
import type { Role } from '../role.js';

/** Makes the cluster anew from the snapshot in `-e snapshot=FILE`. */
export const etcdRestore: Role = {
  name: 'etcd_restore',
  phase: 'Start the new cluster',
  job: 'recovery',
  once: () => true,
  tolerant: true,
  procedures: [rebuild],
  checks: ({ hosts }) => hosts.flatMap((host) => RESTORE_CHECKS.map((command) => ({ host, command, usesTools: true }))),
  plan: beginRestore,
};
