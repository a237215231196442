import { isDeepStrictEqual } from 'node:util';
import type { Connection } from '../model/connection.js';
import { type ClusterVars, type Desired, type DesiredHost, type HostVars, isEtcdHost } from '../model/facts/desired.js';
import { Connections } from './connections.js';
import { Evaluator } from './evaluator.js';
import { managedHosts, takeAllForMembers } from './groups.js';
import { readInstaller } from './installers.js';
import { Inventory, type InventoryOptions } from './inventory.js';
import { hostsWithin } from './limit.js';
import { listing } from './list.js';
import { checkSpelling, nearMissesIn } from './misspelt.js';
import { type Reading, readVariable } from './read-variable.js';
import { isHostList } from './sources.js';
import { errorAt, type Mapping, where } from './values.js';
import { VARIABLES, type Variable } from './variables.js';

export type { InventoryOptions };

export interface LoadedInventory {
  desired: Desired;
  connections: Map<string, Connection>;
  /** quorate's variables that `-e` sets, under any of their names. */
  extraVars: string[];
  etcdPassword?: string;
  /** Every password, for redaction. */
  secrets: string[];
}

/** The JSON text of `ansible-inventory --list`, with no final newline. */
export async function listInventory(options: InventoryOptions): Promise<string> {
  return listing(new Inventory(options));
}

/** What the inventory asks of quorate, and how to reach its hosts. */
export async function loadInventory(options: InventoryOptions, inventory = parse(options)): Promise<LoadedInventory> {
  if (inventory.sources.every(isHostList) || options.cluster !== undefined) takeAllForMembers(inventory);
  const evaluator = new Evaluator(inventory);
  const connections = new Connections();
  const secrets = new Set<string | undefined>([options.becomePassword]);
  const cluster = new Map<string, Reading & { host: string }>();
  const hosts: DesiredHost[] = [];
  const native = readInstaller(inventory, evaluator);
  const managed = managedHosts(inventory, native);
  checkSpelling(inventory, [...managed.keys()]);
  const nearMisses = nearMissesIn(inventory, [...managed.keys()]);

  for (const [host, membership] of managed) {
    inventory.checkOneCluster(host);
    const readings = new Map<string, Reading>();
    for (const variable of VARIABLES) {
      const reading = readVariable(inventory, evaluator, host, variable);
      if (!reading) continue;
      readings.set(variable.name, reading);
      if (variable.secret) secrets.add(String(reading.value));
      if (!isShared(variable)) continue;
      const first = cluster.get(variable.name) ?? { ...reading, host: host.name };
      cluster.set(variable.name, first);
      if (!isDeepStrictEqual(first.value, reading.value)) {
        const message = `${variable.name} differs between ${host.name} and ${first.host} (${where(first.at)})`;
        throw errorAt(reading.at, message, 'It holds for the whole cluster: set it once, under [all:vars] or with -e.');
      }
    }
    connections.add(host, readings);
    const own = pick(readings, (variable) => variable.scope === 'host') as HostVars;
    const installers = (isEtcdHost(membership) && native?.varsOf(host)) || {};
    // An address that the installer gives to etcd alone comes before the host's general ones, such as `ip`.
    if (installers.etcd_ip && !inventory.setting(host, 'etcd_ip')) own.etcd_ip = installers.etcd_ip;
    hosts.push({ ...membership, vars: { ...installers, ...own } });
  }

  const etcdPassword = cluster.get('etcd_password')?.value ?? native?.defaultPassword;
  return {
    desired: {
      hosts,
      vars: pick(cluster, isShared) as ClusterVars,
      firstEtcdHost: inventory.hostsIn(['etcd'])[0]?.name,
      ...(options.cluster !== undefined && { cluster: options.cluster }),
      ...(options.limit !== undefined && { limit: hostsWithin(options.limit, inventory.graph).sort() }),
      ...(native && { installer: native.installer }),
      ...(nearMisses.length > 0 && { nearMisses }),
    },
    connections: connections.byName,
    extraVars: VARIABLES.filter(({ name, aliases = [] }) =>
      [name, ...aliases].some((each) => inventory.extraVars.has(each)),
    ).map(({ name }) => name),
    ...(typeof etcdPassword === 'string' && { etcdPassword }),
    secrets: [...secrets.add(inventory.vault.password)].filter((secret): secret is string => Boolean(secret)),
  };
}

function parse(options: InventoryOptions): Inventory {
  const whole = new Inventory(options);
  return options.cluster === undefined ? whole : whole.within(options.cluster);
}

function isShared({ scope }: Variable): boolean {
  return scope === 'cluster' || scope === 'argument';
}

function pick(readings: Map<string, Reading>, wanted: (variable: Variable) => boolean): Mapping {
  const vars: Mapping = {};
  for (const variable of VARIABLES) {
    const reading = readings.get(variable.name);
    if (reading && wanted(variable) && !variable.secret) vars[variable.name] = reading.value;
  }
  return vars;
}
