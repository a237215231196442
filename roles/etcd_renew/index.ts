import type { Role } from '../role.js';
import { usesTls } from '../shared/ca-change.js';
import { equipAll } from '../shared/leaves.js';

/** New leaves for all members and clients, due or not. */
export const etcdRenew: Role = {
  name: 'etcd_renew',
  once: () => true,

  plan(draft, { hosts }) {
    if (!draft.report(...usesTls(draft.cluster)))
      equipAll(draft, hosts, () => 'the playbook asks for new certificates', true);
  },
};
