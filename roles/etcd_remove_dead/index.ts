import { FOR_JOINS } from '../../src/procedures/join/scope.js';
import { type RemoveDeadVars, removeDead, removeFromCluster, retire } from '../../src/procedures/remove/remove.js';
import { BOOLEAN, type Role } from '../role.js';

/** Removes dead members. They go before any join, as each one still counts towards the quorum that is needed. */
export const etcdRemoveDead: Role<RemoveDeadVars> = {
  name: 'etcd_remove_dead',
  variables: { ...FOR_JOINS, rejoining: BOOLEAN },

  plan: (draft, use) => removeDead(draft, use, { remove: removeFromCluster, retire }),
};
