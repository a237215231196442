import { configureClients } from '../../src/procedures/clients.js';
import { PHASES } from '../../src/procedures/phases.js';
import type { Role } from '../role.js';

/** Points each client at the voters that stay. */
export const clientConfig: Role = {
  name: 'client_config',
  phase: PHASES.clients,
  doneByController: true,
  plan: configureClients,
};
