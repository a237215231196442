// What the inventories of kubespray and kubeasz say in their own words.

import { isIP } from 'node:net';
import { resolve } from 'node:path';
import { QuorateError } from '../model/errors.js';
import type { HostVars } from '../model/facts/desired.js';
import { unique } from '../model/words.js';
import type { Host } from './graph.js';
import type { InstallerInventory, Read } from './installers.js';
import type { Inventory } from './inventory.js';
import { BOOLEAN, DNS_NAME, HOST_PATH, IP, LINE, NAME, PATH } from './schemas.js';
import { byCodePoint } from './values.js';

/** kubespray puts these into `k8s_cluster` as it runs, so the inventory need not. */
const KUBESPRAY_NODES = ['k8s_cluster', 'kube_control_plane', 'kube_node', 'calico_rr'];
const OLDER_KUBESPRAY_NODES = ['k8s-cluster', 'kube-master', 'kube-node', 'calico-rr'];
const KUBEASZ_NODES = ['kube_master', 'kube_node', 'kube-master', 'kube-node'];

export function kubernetesInstaller(inventory: Inventory, strict: Read): InstallerInventory | undefined {
  // These variables are often made of Ansible's facts. quorate then finds out from the hosts, as it does without them.
  const read: Read = (host, name, schema) => {
    try {
      return strict(host, name, schema);
    } catch (error) {
      if (error instanceof QuorateError) return undefined;
      throw error;
    }
  };
  return kubeasz(inventory, read) ?? kubespray(inventory, read);
}

function namesOf(hosts: Host[]): string[] {
  return hosts.map(({ name }) => name).sort(byCodePoint);
}

function kubeasz(inventory: Inventory, read: Read): InstallerInventory | undefined {
  const [member] = inventory.hostsIn(['etcd']);
  const network = member && read(member, 'CLUSTER_NETWORK', LINE);
  if (!member || !(network || inventory.graph.groups.has('kube_master'))) return undefined;
  const clusterDir = read(member, 'cluster_dir', PATH);
  return {
    installer: {
      name: 'kubeasz',
      nodes: namesOf(inventory.hostsIn(KUBEASZ_NODES)),
      calicoOnEtcd: network === 'calico',
      // Its inventory lies in `cluster_dir`, wherever that has been copied to.
      caDirs: unique([clusterDir && resolve(String(clusterDir), 'ssl'), resolve(member.source, '../ssl')]).map(String),
    },
    clients: [],
    joiners: [],
    varsOf: (host) =>
      defined({
        // Its hosts are named by the address that etcd is to use, whichever one SSH does.
        etcd_ip: isIP(host.name) ? host.name : undefined,
        // Its early releases had the name in the inventory.
        etcd_member_name: read(host, 'NODE_NAME', NAME) ?? (isIP(host.name) ? `etcd-${host.name}` : undefined),
        etcd_data_dir: read(host, 'ETCD_DATA_DIR', HOST_PATH),
      }),
  };
}

function kubespray(inventory: Inventory, read: Read): InstallerInventory | undefined {
  const nodes = inventory.hostsIn([...KUBESPRAY_NODES, ...OLDER_KUBESPRAY_NODES]);
  if (nodes.length === 0) return undefined;
  const says = (host: Host, name: string): unknown[] =>
    unique([read(host, name, NAME), inventory.groupFileSetting('k8s_cluster', name)?.value]);
  const calicoOnEtcd = nodes.some(
    (host) =>
      says(host, 'calico_datastore').includes('etcd') &&
      says(host, 'kube_network_plugin').every((plugin) => plugin === 'calico'),
  );
  return {
    installer: { name: 'kubespray', nodes: namesOf(nodes), calicoOnEtcd },
    clients: [],
    joiners: [],
    varsOf(host) {
      const ipv4 = read(host, 'ipv4_stack', BOOLEAN) ?? inventory.groupFileSetting('k8s_cluster', 'ipv4_stack')?.value;
      const addresses = ['etcd_access_address', 'etcd_address', ...(ipv4 === false ? ['access_ip6', 'ip6'] : [])];
      const advertised = read(host, 'etcd_access_address', DNS_NAME);
      return defined({
        etcd_ip: addresses.map((name) => read(host, name, IP)).find(Boolean),
        etcd_hostname: isIP(String(advertised)) ? undefined : advertised,
      });
    },
  };
}

function defined(vars: object): HostVars {
  return Object.fromEntries(Object.entries(vars).filter(([, value]) => value !== undefined));
}
