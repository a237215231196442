// What the inventories of autobase and Pigsty say in their own words. Those words are common ones, such as `hostname`
// and `balancers`, so each counts only in an inventory that is shown to be that installer's.

import { dirname, join, resolve } from 'node:path';
import { shortName } from '../model/cluster/aliases.js';
import { QuorateError } from '../model/errors.js';
import type { HostVars, Installer } from '../model/facts/desired.js';
import type { Evaluator } from './evaluator.js';
import { exists } from './files.js';
import { groupsOf, type Host } from './graph.js';
import type { Inventory } from './inventory.js';
import { kubernetesInstaller } from './kubernetes-installers.js';
import { readVariable } from './read-variable.js';
import { BOOLEAN, DNS_NAME, HOST_PATH, NAME, PORT, type Schema, whole } from './schemas.js';
import type { Value } from './values.js';

/** What Pigsty's role uses where the inventory has no `etcd_root_password`. */
const PIGSTY_PASSWORD = 'Etcd.Root';
const PIGSTY_CA = 'files/pki/ca';
const SEQUENCE = whole(0, Number.MAX_SAFE_INTEGER);

export interface InstallerInventory {
  installer: Installer;
  /** Hosts with etcd's clients, beyond those in quorate's own groups. */
  clients: Host[];
  /** Members' hosts that are marked as yet to join. */
  joiners: Host[];
  /** quorate's variables for a member's host, as far as the installer's own give them. */
  varsOf(host: Host): HostVars;
  defaultPassword?: string;
}

export type Read = (host: Host, name: string, schema: Schema) => Value | undefined;

export function readInstaller(inventory: Inventory, evaluator: Evaluator): InstallerInventory | undefined {
  const read: Read = (host, name, schema) =>
    readVariable(inventory, evaluator, host, { scope: 'host', name, schema })?.value;
  return pigsty(inventory, read) ?? autobase(inventory, read) ?? kubernetesInstaller(inventory, read);
}

function autobase(inventory: Inventory, read: Read): InstallerInventory | undefined {
  const members = inventory.hostsIn(['etcd_cluster']);
  const [first] = members;
  if (!first) return undefined;
  const keepsCertificates = read(first, 'etcd_tls_cert_regenerate', BOOLEAN) === false;
  const hostnameOf = (host: Host): Value | undefined => {
    try {
      return read(host, 'hostname', DNS_NAME);
    } catch (error) {
      // One that is made of Ansible's facts is the name that the host has already.
      const ofFacts = /\{\{.*\bansible_/.test(String(inventory.setting(host, 'hostname')?.value));
      if (error instanceof QuorateError && ofFacts) return undefined;
      throw error;
    }
  };
  return {
    installer: { name: 'autobase', firstHost: first.name, ...(keepsCertificates && { keepsCertificates }) },
    clients: inventory.hostsIn(['balancers']),
    joiners: members.filter((host) => read(host, 'new_node', BOOLEAN)),
    varsOf(host) {
      // autobase gives the host this name, and then the member its first label.
      const hostname = hostnameOf(host);
      return hostname === undefined ? {} : { etcd_member_name: shortName(String(hostname)) };
    },
  };
}

function pigsty(inventory: Inventory, read: Read): InstallerInventory | undefined {
  const numbered = inventory.hostsIn(['etcd']).find((host) => inventory.setting(host, 'etcd_seq'));
  if (!numbered) return undefined;
  const caDir = [dirname(numbered.source), '.']
    .map((dir) => resolve(dir, PIGSTY_CA))
    .find((dir) => exists(join(dir, 'ca.key')));
  return {
    installer: { name: 'Pigsty', ...(caDir && { caDir }) },
    // Each PostgreSQL cluster is a group under a name of its own.
    clients: [...inventory.graph.hosts.values()].filter(
      (host) => inventory.counts(host) && inventory.setting(host, 'pg_cluster'),
    ),
    joiners: [],
    defaultPassword: PIGSTY_PASSWORD,
    varsOf(host) {
      // A host in new_etcd is outside the group whose variables these are.
      const model = groupsOf(host).some(({ name }) => name === 'etcd') ? host : numbered;
      const shared = (name: string, schema: Schema): Value | undefined =>
        read(host, name, schema) ?? read(model, name, schema);
      const sequence = read(host, 'etcd_seq', SEQUENCE);
      const vars = {
        etcd_member_name: sequence === undefined ? undefined : `${shared('etcd_cluster', NAME) ?? 'etcd'}-${sequence}`,
        etcd_data_dir: shared('etcd_data', HOST_PATH),
        etcd_client_port: shared('etcd_port', PORT),
      };
      return Object.fromEntries(Object.entries(vars).filter(([, value]) => value !== undefined));
    },
  };
}
