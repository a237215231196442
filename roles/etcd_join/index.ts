import { ownerOf } from '../../src/owners/index.js';
import { kubeadmJoin } from '../../src/procedures/kubeadm-join/index.js';
import type { Role } from '../role.js';
import { BOOLEAN } from '../role.js';

/** Makes voters of wanted hosts, one at a time. */
export const etcdJoin: Role<{ skip_unreachable: boolean }> = {
  name: 'etcd_join',
  phase: 'Join new members',
  variables: { skip_unreachable: BOOLEAN },
  procedures: [kubeadmJoin],
  plan: (draft, use) => ownerOf(draft.cluster).join(draft, use, use.vars.skip_unreachable),
};
