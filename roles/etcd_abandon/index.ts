import { ownerOf } from '../../src/owners/index.js';
import type { Role } from '../role.js';

/** Calls off unfinished work and clears its intents, or says why only going on is safe. */
export const etcdAbandon: Role = {
  name: 'etcd_abandon',
  phase: 'Call off unfinished work',
  once: () => true,
  tolerant: true,
  plan: (draft) => ownerOf(draft.cluster).abandon(draft),
};
