import { ownerOf } from '../../src/owners/index.js';
import type { ForJoins, Role } from '../role.js';
import { BOOLEAN, FOR_JOINS, scopeOf } from '../role.js';

/** Removes dead members. They go before any join, as each one still counts towards the quorum that is needed. */
export const etcdRemoveDead: Role<ForJoins & { rejoining: boolean }> = {
  name: 'etcd_remove_dead',
  phase: 'Remove dead members',
  variables: { ...FOR_JOINS, rejoining: BOOLEAN },
  plan: (draft, use) => ownerOf(draft.cluster).removeDead(draft, scopeOf(use), use.vars.rejoining),
};
