import { renewDueCertificates } from '../../src/procedures/certificates/leaves.js';
import { restartClientsWithNewCertificates } from '../../src/procedures/clients.js';
import { PHASES } from '../../src/procedures/phases.js';
import type { ForJoins, Role } from '../role.js';
import { FOR_JOINS, scopeOf } from '../role.js';

/** Replaces certificates that are wrong, near their expiry or from an outgoing CA. */
export const etcdCertificates: Role<ForJoins> = {
  name: 'etcd_certificates',
  phase: PHASES.certificates,
  variables: FOR_JOINS,
  doneByController: true,
  plan: (draft, use) => renewDueCertificates(draft, scopeOf(use)),
  finish: restartClientsWithNewCertificates,
};
