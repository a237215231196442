import type { Role } from '../../roles/role.js';
import { blocker } from '../model/plan.js';
import type { Controller } from './owner.js';

/** They touch no file, certificate or membership. */
const HARMLESS = ['command', 'etcd_backup', 'etcd_defrag'];
/** The controller does this work by itself. */
const NEEDLESS = [
  'client_config',
  'master_install',
  'etcd_trust',
  'etcd_certificates',
  'etcd_untrust',
  'etcd_rebuild',
  'etcd_rebuilt',
];
const ASKS_FOR: Record<string, keyof Controller['instead']> = {
  etcd_new_ca: 'certificates',
  etcd_renew: 'certificates',
  etcd_restart: 'restart',
  etcd_upgrade: 'upgrade',
  etcd_restore: 'recovery',
  etcd_recover_quorum: 'recovery',
  etcd_bootstrap: 'bootstrap',
};

/** A playbook's roles as they are on a controller's cluster. One that is not known to be safe refuses the playbook. */
export function underController(controller: Controller, role: Role, playbook: Role[]): Role {
  const { name, roles, instead } = controller;
  const refused = playbook.find((each) => ![...HARMLESS, ...NEEDLESS, ...Object.keys(roles)].includes(each.name));
  const plan: Role['plan'] = (draft, use) => {
    const owns = `${name} owns these members`;
    if (refused) {
      const asked = ASKS_FOR[refused.name];
      const fix = asked ? instead[asked] : 'See docs/controllers.md for what quorate does here.';
      draft.report(blocker(null, `${owns}, and role ${refused.name} would work behind its back`, fix));
    } else if (draft.cluster.desired.vars.etcd_temporary_voter && !role.readOnly) {
      draft.report(blocker(null, `${owns}, so no temporary voter can be added`, 'Unset etcd_temporary_voter.'));
    } else (roles[role.name] ?? (HARMLESS.includes(role.name) ? role.plan : undefined))?.(draft, use);
  };
  return { ...role, plan, ...(refused && { tolerant: true }) };
}
