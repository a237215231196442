import { installMasters } from '../../src/procedures/master-install/index.js';
import type { Role } from '../role.js';
import { TIMEOUT } from '../role.js';

/** Runs the platform's installer for each host in `new_masters`. */
export const masterInstall: Role<{ timeout: number }> = {
  name: 'master_install',
  phase: 'Install masters',
  variables: { timeout: TIMEOUT },
  doneByController: true,
  plan: (draft, use) => installMasters(draft, use, use.vars.timeout),
};
