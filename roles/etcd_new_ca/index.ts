import { caChange } from '../../src/model/tls/trust.js';
import { beginCaChange } from '../../src/procedures/ca-change/begin.js';
import type { Role } from '../role.js';

/** Begins a change of CA, unless one is under way. */
export const etcdNewCa: Role = {
  name: 'etcd_new_ca',
  once: () => true,

  plan(draft) {
    if (!caChange(draft.cluster)) beginCaChange(draft, 'the playbook asks for a new CA');
  },
};
