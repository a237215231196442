import { clientConfig } from './client_config/index.js';
import { command } from './command/index.js';
import { etcdCertificates } from './etcd_certificates/index.js';
import { etcdFinish } from './etcd_finish/index.js';
import { etcdJoin } from './etcd_join/index.js';
import { etcdNewCa } from './etcd_new_ca/index.js';
import { etcdRemoveDead } from './etcd_remove_dead/index.js';
import { etcdRenew } from './etcd_renew/index.js';
import { etcdRepair } from './etcd_repair/index.js';
import { etcdReplace } from './etcd_replace/index.js';
import { etcdRetire } from './etcd_retire/index.js';
import { etcdTrust } from './etcd_trust/index.js';
import { etcdUntrust } from './etcd_untrust/index.js';
import { masterInstall } from './master_install/index.js';
import type { Role } from './role.js';

export const ROLES: Role[] = [
  clientConfig,
  command,
  etcdCertificates,
  etcdFinish,
  etcdJoin,
  etcdNewCa,
  etcdRemoveDead,
  etcdRenew,
  etcdRepair,
  etcdReplace,
  etcdRetire,
  etcdTrust,
  etcdUntrust,
  masterInstall,
];
