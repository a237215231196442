import { BOOLEAN, type Role } from '../role.js';
import { type RemoveDeadVars, removeDead, removeFromCluster, retire } from '../shared/removal.js';
import { FOR_JOINS } from '../shared/scope.js';

/** Removes dead members. They go before any join, as each one still counts towards the quorum that is needed. */
export const etcdRemoveDead: Role<RemoveDeadVars> = {
  name: 'etcd_remove_dead',
  variables: { ...FOR_JOINS, rejoining: BOOLEAN },

  plan: (draft, use) => removeDead(draft, use, { remove: removeFromCluster, retire }),
};
