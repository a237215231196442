import { ownerOf } from '../../src/owners/index.js';
import { leftToReconfigure } from '../../src/procedures/reconfigure/identity.js';
import { disarmIfQuotaRaised } from '../../src/procedures/reconfigure/quota.js';
import { applySettings, membersToConfigure, refuseSettings } from '../../src/procedures/reconfigure/settings.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Makes each member run with its `etcd_settings`. Of a name or a data directory that differs, it only tells. */
export const etcdSettings: Role = {
  name: 'etcd_settings',
  phase: 'Change the settings',
  obeysLimit: true,
  procedures: [temporaryVoter],

  plan(draft, { hosts }) {
    const { name, instead, owns = `${name} owns these members` } = ownerOf(draft.cluster);
    if (instead) return refuseSettings(draft, hosts, owns);
    applySettings(draft, hosts);
    draft.report(...membersToConfigure(draft.cluster, hosts).flatMap(leftToReconfigure));
  },

  // Last, when a temporary voter with the old quota has gone.
  finish(draft) {
    if (!ownerOf(draft.cluster).instead) disarmIfQuotaRaised(draft);
  },
};
