import { caChange } from '../../src/model/tls/ca-change.js';
import { beginCaChange, storeNewCa } from '../../src/procedures/ca-change/begin.js';
import { caChangeProcedure } from '../../src/procedures/ca-change/index.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Replaces the CA. If a change is under way, it is that one which is finished. */
export const etcdNewCa: Role = {
  name: 'etcd_new_ca',
  phase: 'Make a new CA',
  job: 'certificates',
  once: () => true,
  procedures: [caChangeProcedure, temporaryVoter],

  plan(draft) {
    const change = caChange(draft.cluster);
    if (!change) beginCaChange(draft, 'the playbook asks for a new CA', { asked: true });
    else if (!change.incoming) storeNewCa(draft, change.intent, { asked: true });
  },
};
