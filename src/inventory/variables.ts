import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDirectoryDest, STANDARD_OUTPUT } from '../model/facts/destination.js';
import { expandHome } from './files.js';
import {
  BOOLEAN,
  CERTIFICATE_NAME,
  COMMAND,
  DECLARED_CLIENT,
  DNS_NAME,
  HOST_PATH,
  IP,
  LINE,
  listOf,
  NAME,
  oneOf,
  PATH,
  PORT,
  type Schema,
  text,
  USER,
  whole,
} from './schemas.js';

export interface Variable {
  name: string;
  /**
   * Other names for it. They are tried in order after `name`; but for a connection variable the last one set wins, as
   * it does in Ansible.
   */
  aliases?: string[];
  /** `host` fills HostVars. `cluster` fills ClusterVars, and hosts must agree. `argument` does too, from `-e` alone. */
  scope: 'connection' | 'host' | 'cluster' | 'argument';
  schema: Schema;
  /** Kept out of Desired and out of messages. */
  secret?: boolean;
  /** Gives valid text its one spelling. */
  tidy?: (text: string) => string;
}

const localPath = (path: string): string => resolve(expandHome(path));

/** A directory ends in a slash from here on, so that planning need not look at this machine's disk. */
function destination(dest: string): string {
  if (dest === STANDARD_OUTPUT) return dest;
  const asDirectory = join(localPath(dest), '/');
  return isDirectoryDest(dest) || existsSync(asDirectory) ? asDirectory : localPath(dest);
}

const unpaddedHex = (id: string): string => BigInt(`0x${id.replace(/^0x/, '')}`).toString(16);
const SSH = text(
  'ssh, as quorate connects in no other way; -e ansible_connection=ssh overrides the inventory',
  '(ssh|smart|paramiko)$',
);
const CLUSTER_ID = text(
  'a cluster ID of up to 16 hex digits, as `quorate status` prints it',
  '^(0x)?[0-9a-fA-F]{1,16}$',
);

/** Every variable that quorate reads. Templates and vault values are evaluated in these alone. */
// biome-ignore format: a row for each variable
export const VARIABLES: Variable[] = [
  { scope: 'connection', name: 'ansible_connection', schema: SSH },
  { scope: 'connection', name: 'ansible_host', aliases: ['ansible_ssh_host'], schema: NAME },
  { scope: 'connection', name: 'ansible_port', aliases: ['ansible_ssh_port'], schema: PORT },
  { scope: 'connection', name: 'ansible_user', aliases: ['ansible_ssh_user'], schema: USER },
  { scope: 'connection', name: 'ansible_private_key_file', aliases: ['ansible_ssh_private_key_file'], schema: PATH, tidy: localPath },
  { scope: 'connection', name: 'quorate_ssh_transport', schema: oneOf('auto', 'node-ssh', 'openssh') },
  { scope: 'connection', name: 'ansible_ssh_args', schema: COMMAND },
  { scope: 'connection', name: 'ansible_ssh_common_args', schema: COMMAND },
  { scope: 'connection', name: 'ansible_ssh_extra_args', schema: COMMAND },
  { scope: 'connection', name: 'ansible_password', aliases: ['ansible_ssh_pass', 'ansible_ssh_password'], schema: LINE, secret: true },
  { scope: 'connection', name: 'ansible_become', schema: BOOLEAN },
  { scope: 'connection', name: 'ansible_become_password', aliases: ['ansible_become_pass', 'ansible_sudo_pass'], schema: LINE, secret: true },

  { scope: 'host', name: 'etcd_member_name', schema: NAME },
  { scope: 'host', name: 'etcd_ip', aliases: ['access_ip', 'ip', 'openshift_ip', 'etcd_bind_address', 'bind_address'], schema: IP },
  { scope: 'host', name: 'etcd_client_ip', schema: IP },
  { scope: 'host', name: 'etcd_hostname', schema: DNS_NAME },
  { scope: 'host', name: 'etcd_client_port', schema: PORT },
  { scope: 'host', name: 'etcd_peer_port', schema: PORT },
  { scope: 'host', name: 'etcd_data_dir', schema: HOST_PATH },
  { scope: 'host', name: 'etcd_settings', schema: { type: 'object', description: 'a mapping' } },
  { scope: 'host', name: 'etcd_unit', schema: text('the name of a systemd unit', String.raw`^\w[\w.:@\\-]*$`) },
  { scope: 'host', name: 'etcd_maintenance', schema: BOOLEAN },
  { scope: 'host', name: 'etcd_cert_alt_names', schema: listOf(CERTIFICATE_NAME) },
  { scope: 'host', name: 'etcd_cert_alt_ips', schema: listOf(IP) },
  { scope: 'host', name: 'master_install_command', schema: COMMAND },
  { scope: 'host', name: 'master_install_on', schema: oneOf('host', 'operator') },
  { scope: 'host', name: 'kubeadm_ignore_preflight_errors', schema: listOf(NAME) },
  { scope: 'host', name: 'kubeadm_patches_dir', schema: HOST_PATH },
  { scope: 'host', name: 'k0s_install_command', schema: COMMAND },
  { scope: 'host', name: 'k0s_install_on', schema: oneOf('host', 'operator') },
  { scope: 'host', name: 'etcd_client_configs', schema: listOf(DECLARED_CLIENT) },

  { scope: 'cluster', name: 'etcd_cluster_id', schema: CLUSTER_ID, tidy: unpaddedHex },
  { scope: 'cluster', name: 'etcd_ca_key_file', schema: PATH, tidy: localPath },
  { scope: 'cluster', name: 'etcd_ca_file', schema: PATH, tidy: localPath },
  { scope: 'cluster', name: 'etcd_sign_command', schema: COMMAND },
  { scope: 'cluster', name: 'etcd_sign_timeout', schema: whole(1, 86400) },
  { scope: 'cluster', name: 'etcd_ca_hosts', schema: listOf(NAME) },
  { scope: 'cluster', name: 'etcd_ca_host', schema: NAME },
  { scope: 'cluster', name: 'etcd_cert_days', schema: whole(1, 36500) },
  { scope: 'cluster', name: 'etcd_renew_days', schema: whole(0, 3650) },
  { scope: 'cluster', name: 'etcd_keep_http', schema: BOOLEAN },
  { scope: 'cluster', name: 'etcd_temporary_voter', schema: BOOLEAN },
  { scope: 'cluster', name: 'etcd_temporary_client_port', schema: PORT },
  { scope: 'cluster', name: 'etcd_temporary_peer_port', schema: PORT },
  { scope: 'cluster', name: 'etcd_snapshot_keep', schema: whole(1, 10000) },
  { scope: 'cluster', name: 'etcd_defrag_min_percent', schema: whole(0, 100) },
  { scope: 'cluster', name: 'etcd_defrag_min_mb', schema: whole(0, 1_000_000) },
  { scope: 'cluster', name: 'etcd_start_timeout', schema: whole(1, 86400) },
  { scope: 'cluster', name: 'etcd_reboot_timeout', schema: whole(1, 86400) },
  { scope: 'cluster', name: 'etcd_run_timeout', schema: whole(1, 86400) },
  { scope: 'cluster', name: 'etcd_pause_patroni', schema: BOOLEAN },
  { scope: 'cluster', name: 'etcd_user', schema: USER },
  { scope: 'cluster', name: 'etcd_password', aliases: ['etcd_root_password'], schema: LINE, secret: true },
  { scope: 'cluster', name: 'openshift_kubeconfig_path', schema: PATH, tidy: localPath },

  { scope: 'argument', name: 'member', schema: NAME },
  { scope: 'argument', name: 'run', schema: COMMAND },
  { scope: 'argument', name: 'dest', schema: PATH, tidy: destination },
  { scope: 'argument', name: 'keep', schema: whole(1, 10000) },
  { scope: 'argument', name: 'snapshot', schema: PATH, tidy: localPath },
  { scope: 'argument', name: 'etcd_archive', schema: PATH, tidy: localPath },
];
