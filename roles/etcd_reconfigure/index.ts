import { blocker } from '../../src/model/plan.js';
import { ownerOf } from '../../src/owners/index.js';
import { reconfigureMembers } from '../../src/procedures/reconfigure/index.js';
import { disarmIfQuotaRaised } from '../../src/procedures/reconfigure/quota.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Gives each member the `etcd_data_dir`, the `etcd_member_name` and the `etcd_settings` that the inventory declares. */
export const etcdReconfigure: Role = {
  name: 'etcd_reconfigure',
  phase: 'Reconfigure the members',
  obeysLimit: true,
  procedures: [temporaryVoter],

  plan(draft, { hosts }) {
    const { name, instead, owns = `${name} owns these members` } = ownerOf(draft.cluster);
    if (!instead) return reconfigureMembers(draft, hosts);
    const fix = 'Make the change where the platform keeps the settings of its etcd, one member at a time.';
    draft.report(blocker('owned-elsewhere', null, `${owns}, so quorate reconfigures no member`, fix));
  },

  // Last, when a temporary voter with the old quota has gone.
  finish(draft) {
    if (!ownerOf(draft.cluster).instead) disarmIfQuotaRaised(draft);
  },
};
