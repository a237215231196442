import { LIMITS } from './limits.js';
import { byCodePoint, errorAt, type Place, quoted, type Setting, type Settings } from './values.js';

export interface Host {
  name: string;
  at: Place;
  /** The inventory file that first named it. */
  source: string;
  groups: Set<Group>;
  vars: Settings;
}

export interface Group {
  name: string;
  at: Place;
  hosts: Set<Host>;
  /** Each child, with the place that made it one. */
  children: Map<Group, Place>;
  parents: Set<Group>;
  vars: Settings;
  priority: number;
  /** The longest path from `all`. */
  depth: number;
}

/** Hosts and groups, as the inventory's sources declare them. */
export class Graph {
  readonly hosts = new Map<string, Host>();
  readonly groups = new Map<string, Group>();
  readonly all = this.group('all', { file: 'the inventory' });
  private readonly ungrouped = this.group('ungrouped', this.all.at);
  /** How many names ranges have expanded to so far. */
  rangeNames = 0;

  constructor() {
    this.addChild(this.all, this.ungrouped, this.all.at);
  }

  group(name: string, at: Place): Group {
    let group = this.groups.get(name);
    if (!group) {
      group = {
        name,
        at,
        hosts: new Set(),
        children: new Map(),
        parents: new Set(),
        vars: new Map(),
        priority: 1,
        depth: 0,
      };
      this.groups.set(name, group);
    }
    return group;
  }

  addHost(group: Group, name: string, at: Place, port?: number): Host {
    let host = this.hosts.get(name);
    if (!host) {
      if (this.hosts.size >= LIMITS.hosts) {
        throw errorAt(
          at,
          `the inventory has more than ${LIMITS.hosts} hosts`,
          'Use one with only the hosts of this cluster.',
        );
      }
      host = { name, at, source: at.file, groups: new Set(), vars: new Map() };
      if (port) host.vars.set('ansible_port', { value: port, at });
      this.hosts.set(name, host);
    }
    group.hosts.add(host);
    host.groups.add(group);
    return host;
  }

  addChild(parent: Group, child: Group, at: Place): void {
    if (child === this.all) throw errorAt(at, '`all` cannot be a child of another group', 'Remove this entry.');
    parent.children.set(child, at);
    child.parents.add(parent);
  }

  setGroupVar(group: Group, name: string, setting: Setting): void {
    if (name !== 'ansible_group_priority') group.vars.set(name, setting);
    else if (/^[-+]?\d+$/.test(String(setting.value))) group.priority = Number(setting.value);
    else throw errorAt(setting.at, 'ansible_group_priority is not a whole number', 'Write one, such as 10.');
  }

  /** To be called once every source is read. */
  finish(): void {
    for (const group of this.groups.values()) {
      if (group !== this.all && group.parents.size === 0) this.addChild(this.all, group, group.at);
    }
    for (const host of this.hosts.values()) {
      if ([...host.groups].some((group) => group !== this.all && group !== this.ungrouped)) {
        host.groups.delete(this.ungrouped);
        this.ungrouped.hosts.delete(host);
      } else this.addHost(this.ungrouped, host.name, host.at);
    }
    for (const group of this.groups.values()) this.measure(group, []);
  }

  private measure(group: Group, below: Group[]): number {
    if (group === this.all || group.depth > 0) return group.depth;
    const at = group.children.get(below.at(-1) ?? group) ?? group.at;
    if (below.includes(group)) {
      throw errorAt(
        at,
        `the group ${quoted(group.name)} is its own descendant`,
        'Remove one of the children in the loop.',
      );
    }
    let depth = 0;
    if (below.length <= LIMITS.nesting) {
      for (const parent of group.parents) depth = Math.max(depth, this.measure(parent, [...below, group]) + 1);
    }
    if (depth === 0 || depth > LIMITS.nesting) {
      throw errorAt(at, `groups are nested more than ${LIMITS.nesting} deep`, 'Flatten them.');
    }
    group.depth = depth;
    return depth;
  }
}

/** Every group that holds a host, from `all` to the one whose variables win. */
export function groupsOf(host: Host): Group[] {
  const found = new Set(host.groups);
  for (const group of found) for (const parent of group.parents) found.add(parent);
  return [...found].sort((a, b) => a.depth - b.depth || a.priority - b.priority || byCodePoint(a.name, b.name));
}

/** The hosts of a group and of its descendants, in Ansible's order. */
export function hostsOf(group: Group): Host[] {
  const found = new Set([group]);
  for (const each of found) for (const child of each.children.keys()) found.add(child);
  return [...new Set([...found].flatMap((each) => [...each.hosts]))];
}
