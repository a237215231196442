import { beginTls, enableTls } from '../../src/procedures/enable-tls/index.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Mutual TLS on every port that still speaks plain HTTP, and on the clients. */
export const etcdEnableTls: Role = {
  name: 'etcd_enable_tls',
  phase: 'Give the members certificates',
  job: 'tls',
  procedures: [enableTls, temporaryVoter],
  plan: beginTls,
};
