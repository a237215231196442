import { beginBootstrap } from '../../src/procedures/rebuild/bootstrap.js';
import { rebuild } from '../../src/procedures/rebuild/index.js';
import type { Role } from '../role.js';

/** Begins a new TLS cluster on blank hosts. */
export const etcdBootstrap: Role = {
  name: 'etcd_bootstrap',
  phase: 'Start the new cluster',
  job: 'bootstrap',
  once: () => true,
  tolerant: true,
  procedures: [rebuild],
  plan: beginBootstrap,
};
