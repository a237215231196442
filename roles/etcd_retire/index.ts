import { ownerOf } from '../../src/owners/index.js';
import type { Role } from '../role.js';

/** Removes, stops and disables retired members. */
export const etcdRetire: Role = {
  name: 'etcd_retire',
  phase: 'Retire members',
  plan: (draft, use) => ownerOf(draft.cluster).retire(draft, use),
};
