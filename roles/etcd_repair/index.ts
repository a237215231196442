import { ownerOf } from '../../src/owners/index.js';
import type { ForJoins, Role } from '../role.js';
import { FOR_JOINS, scopeOf } from '../role.js';

/** Brings back members that have their data: `stopped`, `moved`, and those with broken certificates. */
export const etcdRepair: Role<ForJoins> = {
  name: 'etcd_repair',
  variables: FOR_JOINS,
  plan: (draft, use) => ownerOf(draft.cluster).repair(draft, scopeOf(use)),
};
