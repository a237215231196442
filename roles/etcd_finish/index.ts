import { ownerOf } from '../../src/owners/index.js';
import type { Role } from '../role.js';

/** Takes away what the work needed, and says what is still wrong. */
export const etcdFinish: Role = {
  name: 'etcd_finish',
  phase: 'Clean up',
  plan: (draft) => ownerOf(draft.cluster).finish(draft),
};
