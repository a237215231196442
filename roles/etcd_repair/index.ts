import { ownerOf } from '../../src/owners/index.js';
import { PHASES } from '../../src/procedures/phases.js';
import type { ForJoins, Role } from '../role.js';
import { FOR_JOINS, scopeOf } from '../role.js';

/** Brings back members that have their data: `stopped`, `moved`, and those with broken certificates. */
export const etcdRepair: Role<ForJoins> = {
  name: 'etcd_repair',
  phase: PHASES.repair,
  obeysLimit: true,
  variables: FOR_JOINS,
  plan: (draft, use) => ownerOf(draft.cluster).repair(draft, scopeOf(use)),
};
