import { QuorateError } from '../model/errors.js';
import type { DesiredHost } from '../model/facts/desired.js';
import { type Graph, groupsOf, type Host, hostsOf } from './graph.js';
import type { InstallerInventory } from './installers.js';
import type { Inventory } from './inventory.js';
import { NAME_PATTERN } from './schemas.js';
import { byCodePoint, errorAt, quoted, visible } from './values.js';

export type Membership = Omit<DesiredHost, 'vars'>;

const WANTED = ['etcd', 'new_etcd', 'etcd_cluster'];
const RETIRED = ['retired_etcd'];
const BROKEN = ['broken_etcd'];
const MASTERS = ['masters', 'new_masters', 'kube_control_plane', 'kube-master', 'kube_master'];
const CLIENTS = ['etcd_clients', 'postgres_cluster'];
const KINDS = [WANTED, RETIRED, BROKEN, MASTERS, CLIENTS];
const KNOWN = KINDS.flat();

/** The hosts in quorate's groups, sorted by name. */
export function managedHosts(
  inventory: Inventory,
  marked?: Pick<InstallerInventory, 'clients' | 'joiners'>,
): Map<Host, Membership> {
  const { graph, sources, clusterName } = inventory;
  checkNearMisses(graph);
  if (inventory.hostsIn(WANTED).length === 0) {
    const which = clusterName === undefined ? 'no host' : `no host of ${quoted(clusterName)}`;
    const message = visible(`${sources.join(', ')}: ${which} is in the group etcd or new_etcd`);
    throw new QuorateError(message, 'List the members of the cluster under [etcd], and hosts to add under [new_etcd].');
  }
  const [clients, joiners] = [new Set(marked?.clients), new Set(marked?.joiners)];
  const hosts = [...new Set([...inventory.hostsIn(KNOWN), ...clients])].sort((a, b) => byCodePoint(a.name, b.name));
  return new Map(
    hosts.map((host) => {
      const byGroups = membership(host);
      const established = byGroups.established && !joiners.has(host);
      return [host, { ...byGroups, established, client: byGroups.client || clients.has(host) }];
    }),
  );
}

/**
 * A list of hosts has no groups to say what they are, and an inventory may have a group for each cluster and no [etcd].
 * Every host that is in none of quorate's groups is then a member's.
 */
export function takeAllForMembers({ graph }: Inventory): void {
  if (hostsIn(graph, ['etcd', 'etcd_cluster']).size > 0) return;
  const known = hostsIn(graph, KNOWN);
  for (const host of graph.hosts.values())
    if (!known.has(host)) graph.addHost(graph.group('etcd', host.at), host.name, host.at);
  graph.finish();
}

function hostsIn(graph: Graph, names: string[]): Set<Host> {
  return new Set(names.flatMap((name) => graph.groups.get(name) ?? []).flatMap(hostsOf));
}

function membership(host: Host): Membership {
  if (!NAME_PATTERN.test(host.name)) {
    const fix = 'Use letters, digits and `_.:%+-`, with no `-` first. In YAML, end each host name with a colon.';
    // A variable on a line of its own is read as a host, and its value may be a password.
    throw errorAt(host.at, `${quoted(host.name.replace(/=.*/s, '=...'))} cannot be the name of a host`, fix);
  }
  const all = groupsOf(host);
  const odd = all.find((group) => visible(group.name) !== group.name);
  if (odd) throw errorAt(odd.at, `the group name ${quoted(odd.name)} holds a control character`, 'Rename the group.');
  const groups = all.map((group) => group.name).sort(byCodePoint);
  const isIn = (names: string[]): boolean => names.some((name) => groups.includes(name));
  if (isIn(WANTED) && isIn(RETIRED)) {
    const wanted = WANTED.filter((name) => groups.includes(name)).join(' and ');
    const fix = `To remove the member, take the host out of ${wanted}. To keep it, take it out of retired_etcd.`;
    throw errorAt(host.at, `${host.name} is in both ${wanted} and retired_etcd`, fix);
  }
  return {
    name: host.name,
    groups,
    wanted: isIn(WANTED),
    established: isIn(['etcd', 'etcd_cluster']),
    retired: isIn(RETIRED),
    broken: isIn(BROKEN),
    master: isIn(MASTERS),
    newMaster: isIn(['new_masters']),
    client: isIn(CLIENTS),
  };
}

/** Case, separators and word order aside. A plural counts only near `etcd`: installers have a `master` of their own. */
function likeness(name: string): string {
  const words = name
    .toLowerCase()
    .split(/[^a-z0-9]+|(etcds?)/)
    .filter(Boolean);
  return (/etcd/i.test(name) ? words.map((word) => word.replace(/s$/, '')) : words).sort().join(' ');
}

/** Hosts under [new-etcd] would be passed over in silence, and the plan would say that all is well. */
function checkNearMisses(graph: Graph): void {
  const meant = new Map(KNOWN.map((name) => [likeness(name), name]));
  for (const group of graph.groups.values()) {
    const name = meant.get(likeness(group.name));
    if (name === undefined || name === group.name) continue;
    const covered = hostsIn(graph, KINDS.find((kind) => kind.includes(name)) ?? []);
    const missed = hostsOf(group).find((host) => !covered.has(host));
    if (missed) {
      const message = `the group ${quoted(group.name)} is not ${name}, so ${quoted(missed.name)} would be passed over`;
      throw errorAt(group.at, message, `Rename it to ${name}; or, if it means something else, to a name less alike.`);
    }
  }
}
