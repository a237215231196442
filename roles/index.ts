import { clientConfig } from './client_config/index.js';
import { command } from './command/index.js';
import { etcdAbandon } from './etcd_abandon/index.js';
import { etcdBackup } from './etcd_backup/index.js';
import { etcdBootstrap } from './etcd_bootstrap/index.js';
import { etcdCertificates } from './etcd_certificates/index.js';
import { etcdDefrag } from './etcd_defrag/index.js';
import { etcdDowngrade } from './etcd_downgrade/index.js';
import { etcdEnableTls } from './etcd_enable_tls/index.js';
import { etcdFinish } from './etcd_finish/index.js';
import { etcdJoin } from './etcd_join/index.js';
import { etcdNewCa } from './etcd_new_ca/index.js';
import { etcdRebuild } from './etcd_rebuild/index.js';
import { etcdRebuilt } from './etcd_rebuilt/index.js';
import { etcdReconfigure } from './etcd_reconfigure/index.js';
import { etcdRecoverQuorum } from './etcd_recover_quorum/index.js';
import { etcdRelease } from './etcd_release/index.js';
import { etcdRemoveDead } from './etcd_remove_dead/index.js';
import { etcdRenew } from './etcd_renew/index.js';
import { etcdRepair } from './etcd_repair/index.js';
import { etcdReplace } from './etcd_replace/index.js';
import { etcdRestart } from './etcd_restart/index.js';
import { etcdRestore } from './etcd_restore/index.js';
import { etcdResumeTls } from './etcd_resume_tls/index.js';
import { etcdRetire } from './etcd_retire/index.js';
import { etcdRolling } from './etcd_rolling/index.js';
import { etcdSettings } from './etcd_settings/index.js';
import { etcdTrust } from './etcd_trust/index.js';
import { etcdUntrust } from './etcd_untrust/index.js';
import { etcdUpgrade } from './etcd_upgrade/index.js';
import { etcdVerifyBackup } from './etcd_verify_backup/index.js';
import { masterInstall } from './master_install/index.js';
import type { Role } from './role.js';

export const ROLES: Role[] = [
  clientConfig,
  command,
  etcdAbandon,
  etcdBackup,
  etcdBootstrap,
  etcdCertificates,
  etcdDefrag,
  etcdDowngrade,
  etcdEnableTls,
  etcdFinish,
  etcdJoin,
  etcdNewCa,
  etcdRebuild,
  etcdRebuilt,
  etcdReconfigure,
  etcdRecoverQuorum,
  etcdRelease,
  etcdRemoveDead,
  etcdRenew,
  etcdRepair,
  etcdReplace,
  etcdRestart,
  etcdRestore,
  etcdResumeTls,
  etcdRetire,
  etcdSettings,
  etcdRolling,
  etcdTrust,
  etcdUntrust,
  etcdUpgrade,
  etcdVerifyBackup,
  masterInstall,
];
