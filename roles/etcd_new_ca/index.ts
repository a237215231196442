import { caChange } from '../../src/model/trust.js';
import type { Role } from '../role.js';
import { beginCaChange } from '../shared/ca-change.js';

/** Begins a change of CA, unless one is under way. */
export const etcdNewCa: Role = {
  name: 'etcd_new_ca',
  once: () => true,

  plan(draft) {
    if (!caChange(draft.cluster)) beginCaChange(draft, 'the playbook asks for a new CA');
  },
};
