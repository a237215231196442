import { changeRelease } from '../../src/procedures/release/change.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Installs the release in `-e etcd_archive=FILE` on one member at a time, the leader last. */
export const etcdUpgrade: Role = {
  name: 'etcd_upgrade',
  phase: 'Prepare the upgrade',
  job: 'upgrade',
  procedures: [temporaryVoter],
  plan: (draft, { hosts }) => changeRelease(draft, hosts, 'upgrade'),
};
