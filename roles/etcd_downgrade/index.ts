import { changeRelease } from '../../src/procedures/release/change.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Takes the members one minor version back, to the release in `-e etcd_archive=FILE`. */
export const etcdDowngrade: Role = {
  name: 'etcd_downgrade',
  phase: 'Prepare the downgrade',
  job: 'upgrade',
  procedures: [temporaryVoter],
  plan: (draft, { hosts }) => changeRelease(draft, hosts, 'downgrade'),
};
