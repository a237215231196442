import { ownerOf } from '../../src/owners/index.js';
import { rebuildInTheWay } from '../../src/procedures/rebuild/state.js';
import { rowToReplace } from '../../src/procedures/remove/replace.js';
import type { Role } from '../role.js';

/** Removes the member of `-e member=HOST`, sets its data aside, and joins its host again. */
export const etcdReplace: Role = {
  name: 'etcd_replace',
  phase: 'Remove the member to be replaced',
  once: () => true,
  tolerant: true,

  plan(draft) {
    if (!draft.report(...rebuildInTheWay(draft.cluster))) ownerOf(draft.cluster).replace(draft);
  },

  finish(draft) {
    const { name, verdict } = rowToReplace(draft.cluster);
    if (verdict === 'new' || verdict === 'joining') ownerOf(draft.cluster).join(draft, { hosts: [name] }, false);
  },
};
