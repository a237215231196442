import { usesTls } from '../../src/procedures/ca-change/begin.js';
import { supplyAllCertificates } from '../../src/procedures/certificates/leaves.js';
import { restartClientsWithNewCertificates } from '../../src/procedures/clients.js';
import type { Role } from '../role.js';

/** New certificates for all members and clients, due or not. */
export const etcdRenew: Role = {
  name: 'etcd_renew',
  job: 'certificates',
  once: () => true,
  finish: restartClientsWithNewCertificates,

  plan(draft, { hosts }) {
    if (!draft.report(...usesTls(draft.cluster)))
      supplyAllCertificates(draft, hosts, () => 'the playbook asks for new certificates', true);
  },
};
