import { usesTls } from '../../src/procedures/ca-change/begin.js';
import { equipAll } from '../../src/procedures/certificates/leaves.js';
import type { Role } from '../role.js';

/** New leaves for all members and clients, due or not. */
export const etcdRenew: Role = {
  name: 'etcd_renew',
  once: () => true,

  plan(draft, { hosts }) {
    if (!draft.report(...usesTls(draft.cluster)))
      equipAll(draft, hosts, () => 'the playbook asks for new certificates', true);
  },
};
