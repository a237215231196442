// `--cluster`: one of several clusters in an inventory.

import { QuorateError } from '../model/errors.js';
import { nearMiss } from '../model/near-miss.js';
import { type Graph, type Group, groupsOf, type Host, hostsOf } from './graph.js';
import { errorAt, quoted, type Settings } from './values.js';

/** A group that sets one of these stands for a cluster. */
const NAMES_A_CLUSTER = ['etcd_unit', 'etcd_cluster_id'];

/** Each place where a group's variables are written. */
export type VarsOfGroup = (group: Group) => (Settings | undefined)[];

export class ClusterGroup {
  readonly hosts: Set<Host>;
  private readonly group: Group;
  /** The group itself, and the groups within it. */
  private readonly own: Set<Group>;
  private readonly above: Set<Group>;

  constructor(
    graph: Graph,
    readonly name: string,
    private readonly varsOf: VarsOfGroup,
  ) {
    const group = graph.groups.get(name);
    if (!group) {
      const meant = nearMiss(name, [...graph.groups.keys()]);
      const fix = meant ? `Did you mean ${quoted(meant)}?` : 'Name a group that holds the hosts of one cluster.';
      throw new QuorateError(`--cluster: the inventory has no group ${quoted(name)}`, fix);
    }
    this.group = group;
    this.hosts = new Set(hostsOf(group));
    this.own = new Set([group]);
    for (const each of this.own) for (const child of each.children.keys()) this.own.add(child);
    this.above = ancestorsOf(group);
  }

  /**
   * The groups whose variables a host gets, the winning one last. Ansible gives a host the variables of all its groups,
   * so a host that is in two clusters would have one's settings applied to the other.
   */
  groupsFor(host: Host): { group: Group; isRival: boolean }[] {
    const groups = groupsOf(host);
    const rivals = groups.filter((group) => this.isRival(group));
    const [rival] = rivals;
    const pinned = (name: string): boolean =>
      host.vars.has(name) ||
      groups.some((group) => (this.own.has(group) || this.above.has(group)) && this.sets(group, name));
    if (rival && !NAMES_A_CLUSTER.some(pinned)) {
      const message = `${host.name} is also in the group ${quoted(rival.name)}, which names an etcd of its own`;
      throw errorAt(
        this.group.at,
        message,
        `Say which etcd ${quoted(this.name)} means: set etcd_unit in its variables.`,
      );
    }
    const ordered = [
      ...groups.filter((group) => !this.own.has(group)),
      ...groups.filter((group) => this.own.has(group)),
    ];
    return ordered.map((group) => ({ group, isRival: rivals.includes(group) }));
  }

  private isRival(group: Group): boolean {
    const related = this.own.has(group) || this.above.has(group) || group.name === 'etcd';
    return !related && NAMES_A_CLUSTER.some((name) => this.sets(group, name));
  }

  private sets(group: Group, name: string): boolean {
    return this.varsOf(group).some((vars) => vars?.has(name));
  }
}

/** Another cluster's group still says how to reach the host. */
export function withoutEtcdVars(vars: Settings | undefined): Settings | undefined {
  return vars && new Map([...vars].filter(([name]) => !name.startsWith('etcd_')));
}

/** Without --cluster, Ansible's order of groups would pick one of two units, and mix the two clusters' other variables. */
export function refuseTwoClusters(host: Host, varsOf: VarsOfGroup): void {
  const unitOf = (group: Group): unknown =>
    varsOf(group)
      .findLast((vars) => vars?.has('etcd_unit'))
      ?.get('etcd_unit')?.value;
  const naming = groupsOf(host).filter((group) => group.name !== 'etcd' && unitOf(group) !== undefined);
  const last = naming.at(-1);
  const other = last && naming.find((group) => unitOf(group) !== unitOf(last) && !ancestorsOf(last).has(group));
  if (!other || host.vars.has('etcd_unit')) return;
  const message = `${host.name} is in the groups ${quoted(other.name)} and ${quoted(last.name)}, which name different etcd units`;
  throw errorAt(host.at, message, `Say which cluster you mean: --cluster ${other.name}, or --cluster ${last.name}`);
}

function ancestorsOf(group: Group): Set<Group> {
  const above = new Set(group.parents);
  for (const each of above) for (const parent of each.parents) above.add(parent);
  return above;
}
