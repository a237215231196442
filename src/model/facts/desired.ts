/** What the inventory asks for. It holds no secrets, and its hosts are sorted by name. */
export interface Desired {
  hosts: DesiredHost[];
  vars: ClusterVars;
  /** The first host of `etcd` as Ansible orders it, which is where installers sign. */
  firstEtcdHost?: string;
  /** Set where the inventory is written for one of these installers. */
  installer?: Installer;
  /** Variables that are passed over, though their names are nearly quorate's. `at` is a file and line. */
  nearMisses?: { written: string; meant: string; at: string }[];
  /** The group that `--cluster` names, if it is given. */
  cluster?: string;
  /** The hosts that `--limit` picks, if it is given. */
  limit?: string[];
}

export type Installer =
  /** Each run copies the certificate of `firstHost` to the others, and signs there, unless `keepsCertificates`. */
  | { name: 'autobase'; firstHost: string; keepsCertificates?: boolean }
  /** `caDir` is its `files/pki/ca` on the operator's machine, if that is there. */
  | { name: 'Pigsty'; caDir?: string }
  | ({ name: 'kubespray' } & KubernetesNodes)
  /** Its CA is in one of `caDirs` on the operator's machine, if that is its deploy machine. */
  | ({ name: 'kubeasz'; caDirs: string[] } & KubernetesNodes);

export interface KubernetesNodes {
  /** Masters and workers. quorate does not contact a host for being one. */
  nodes: string[];
  /** The inventory says that Calico keeps its data in etcd, which makes each node a client. */
  calicoOnEtcd: boolean;
}

export interface DesiredHost {
  name: string;
  /** Every Ansible group that holds the host, parents included, sorted. */
  groups: string[];
  /** In `etcd`, `new_etcd` or `etcd_cluster`. */
  wanted: boolean;
  /** In `etcd` or `etcd_cluster`: these hosts say which cluster is meant. */
  established: boolean;
  retired: boolean;
  broken: boolean;
  /** In `masters`, `new_masters`, `kube_control_plane` or `kube-master`. */
  master: boolean;
  newMaster: boolean;
  /** In `etcd_clients` or `postgres_cluster`, or a client by its installer's own marks. */
  client: boolean;
  vars: HostVars;
}

export interface HostVars {
  etcd_member_name?: string;
  /** Also read from `access_ip`, `ip` and `openshift_ip`, in that order. */
  etcd_ip?: string;
  /** The address for clients, where they have a network of their own. */
  etcd_client_ip?: string;
  /** A DNS name to advertise in place of the address. */
  etcd_hostname?: string;
  etcd_client_port?: number;
  etcd_peer_port?: number;
  etcd_data_dir?: string;
  /** By etcd's flag name, as the inventory spells them. Null unsets. */
  etcd_settings?: Record<string, string | null>;
  /** The systemd unit, on a host that runs more than one etcd. */
  etcd_unit?: string;
  etcd_maintenance?: boolean;
  etcd_cert_alt_names?: string[];
  etcd_cert_alt_ips?: string[];
  master_install_command?: string;
  master_install_on?: 'host' | 'operator';
  kubeadm_ignore_preflight_errors?: string[];
  /** On the host. */
  kubeadm_patches_dir?: string;
  k0s_install_command?: string;
  k0s_install_on?: 'host' | 'operator';
  etcd_client_configs?: DeclaredClient[];
}

/** A client that quorate has no platform for, described by the operator. */
export interface DeclaredClient {
  name: string;
  file: string;
  /** A dotted YAML path, or the name in a `NAME=value` line. Exactly one of `key` and `flag` is set. */
  key?: string;
  flag?: string;
  /** Endpoints as `https://host:port` (the default) or as `host:port`. */
  format?: 'url' | 'hostport';
  ca_file?: string;
  cert_file?: string;
  key_file?: string;
  reload: string;
  health: string;
}

/** Variables of the whole cluster. Hosts that set one must agree. */
export interface ClusterVars {
  etcd_cluster_id?: string;
  /** On the operator's machine. */
  etcd_ca_key_file?: string;
  /** On the operator's machine: the CA for `redeploy-ca` to move to, or for a cluster that has none yet. */
  etcd_ca_file?: string;
  /** It runs on the operator's machine, and may take `etcd_sign_timeout` seconds for each certificate. */
  etcd_sign_command?: string;
  etcd_sign_timeout?: number;
  etcd_ca_hosts?: string[];
  /** openshift-ansible's own variable for the host that it signs on. */
  etcd_ca_host?: string;
  etcd_cert_days?: number;
  etcd_renew_days?: number;
  /** `enable-tls` leaves the client port open to plain HTTP beside TLS. */
  etcd_keep_http?: boolean;
  etcd_temporary_voter?: boolean;
  etcd_temporary_client_port?: number;
  etcd_temporary_peer_port?: number;
  etcd_snapshot_keep?: number;
  /** `defrag` skips a member that would gain less than either. */
  etcd_defrag_min_percent?: number;
  etcd_defrag_min_mb?: number;
  /** Seconds for a member or client to become healthy after a start. */
  etcd_start_timeout?: number;
  /** Seconds for a host to come back from its reboot, and for the command of a rolling job to end. */
  etcd_reboot_timeout?: number;
  etcd_run_timeout?: number;
  /** The default is true. */
  etcd_pause_patroni?: boolean;
  etcd_user?: string;
  /** On the operator's machine. It says that this is OpenShift 4, to be reached through `oc`. */
  openshift_kubeconfig_path?: string;
  /** Arguments of playbooks. These are read from `-e` alone, as inventories use such names for other things. */
  member?: string;
  run?: string;
  dest?: string;
  keep?: number;
  snapshot?: string;
  etcd_archive?: string;
}

export function isEtcdHost(host: Pick<DesiredHost, 'wanted' | 'retired' | 'broken'>): boolean {
  return host.wanted || host.retired || host.broken;
}
