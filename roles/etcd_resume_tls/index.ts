import { enableTls, tlsUnderWay } from '../../src/procedures/enable-tls/index.js';
import type { Role } from '../role.js';

/** Finishes a change to TLS that an earlier run began. It never begins one. */
export const etcdResumeTls: Role = {
  name: 'etcd_resume_tls',
  phase: 'Give the members certificates',
  doneByController: true,
  procedures: [enableTls],

  plan(draft) {
    const intent = tlsUnderWay(draft.cluster);
    if (intent) enableTls.finish(draft, intent);
  },
};
