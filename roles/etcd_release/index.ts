import { replaceOutgrownPrograms } from '../../src/procedures/release/change.js';
import type { Role } from '../role.js';

/** Gives the release in `-e etcd_archive=FILE` to members whose own is older than the cluster version, so that they can start. */
export const etcdRelease: Role = {
  name: 'etcd_release',
  phase: 'Replace programs that are too old to start',
  job: 'upgrade',
  plan: (draft, { hosts }) => replaceOutgrownPrograms(draft, hosts),
};
