import { join } from 'node:path';
import { QuorateError } from '../model/errors.js';
import { AnsibleConfig } from './ansible-cfg.js';
import { ClusterGroup, refuseTwoClusters, type VarsOfGroup, withoutEtcdVars } from './cluster-group.js';
import { readExtraVars } from './extra-vars.js';
import { expandHome } from './files.js';
import { type Graph, type Group, groupsOf, type Host, hostsOf } from './graph.js';
import { readSources } from './sources.js';
import { type Setting, type Settings, Unsafe } from './values.js';
import { VarsDirectory } from './vars-files.js';
import { Vault } from './vault.js';

export interface InventoryOptions {
  /** Each `-i`. With none, ANSIBLE_INVENTORY and ansible.cfg decide. */
  inventory: string[];
  /** Each `-e`: `K=V`, JSON or `@FILE`. */
  extraVars: string[];
  /** A host pattern of Ansible's. Rolling playbooks act on these hosts only, and others refuse it. */
  limit?: string;
  /** A group of the inventory. Only its hosts count. */
  cluster?: string;
  vaultPasswordFile?: string;
  user?: string;
  become?: boolean;
  becomePassword?: string;
  privateKey?: string;
  /** Options for ssh, as one string. */
  sshCommonArgs?: string;
}

/** An inventory as Ansible sees it, before quorate gives it any meaning. */
export class Inventory {
  readonly sources: string[];
  readonly graph: Graph;
  readonly vault: Vault;
  readonly extraVars: Settings;
  /** What flags and ansible.cfg give a connection variable that the inventory leaves unset. */
  readonly fallbacks: Map<string, Setting | undefined>;
  private readonly groupVars: VarsDirectory[];
  private readonly hostVars: VarsDirectory[];
  private layers = new Map<Host, Settings[]>();
  private cluster: ClusterGroup | undefined;

  constructor(options: InventoryOptions) {
    const config = new AnsibleConfig();
    this.sources = options.inventory.length > 0 ? options.inventory.map(expandHome) : config.inventories();
    if (this.sources.length === 0) {
      throw new QuorateError(
        'No inventory was given.',
        'Pass -i FILE, or set ANSIBLE_INVENTORY, or `inventory` in ansible.cfg.',
      );
    }
    this.vault = new Vault(options.vaultPasswordFile ?? config.path('defaults.vault_password_file')?.value);
    this.extraVars = readExtraVars(options.extraVars, this.vault);
    const { graph, directories } = readSources(this.sources, this.vault);
    this.graph = graph;
    this.groupVars = directories.map((directory) => new VarsDirectory(join(directory, 'group_vars'), this.vault));
    this.hostVars = directories.map((directory) => new VarsDirectory(join(directory, 'host_vars'), this.vault));
    this.fallbacks = new Map([
      ['ansible_user', flag('-u', options.user) ?? config.get('defaults.remote_user')],
      ['ansible_port', config.get('defaults.remote_port')],
      [
        'ansible_private_key_file',
        flag('--private-key', options.privateKey) ?? config.path('defaults.private_key_file'),
      ],
      ['ansible_ssh_args', config.get('ssh_connection.ssh_args')],
      [
        'ansible_ssh_common_args',
        flag('--ssh-common-args', options.sshCommonArgs) ?? config.get('ssh_connection.ssh_common_args'),
      ],
      ['ansible_ssh_extra_args', config.get('ssh_connection.ssh_extra_args')],
      ['ansible_become', flag('-b', options.become ? 'true' : undefined) ?? config.get('privilege_escalation.become')],
      ['ansible_become_password', flag('-K', options.becomePassword)],
    ]);
  }

  private readonly varsOfGroup: VarsOfGroup = ({ name, vars }) => [
    vars,
    ...this.groupVars.map((directory) => directory.varsOf(name)),
  ];

  /** Refuses a host of which it is not clear whose member is meant. */
  checkOneCluster(host: Host): void {
    const settled =
      this.extraVars.has('etcd_unit') || this.hostVars.some((each) => each.varsOf(host.name)?.has('etcd_unit'));
    if (!this.cluster && !settled) refuseTwoClusters(host, this.varsOfGroup);
  }

  /** The same inventory, in which only the hosts of this group count. */
  within(group: string): Inventory {
    const narrowed: Inventory = Object.create(this);
    narrowed.cluster = new ClusterGroup(this.graph, group, this.varsOfGroup);
    narrowed.layers = new Map();
    return narrowed;
  }

  get clusterName(): string | undefined {
    return this.cluster?.name;
  }

  counts(host: Host): boolean {
    return this.cluster?.hosts.has(host) ?? true;
  }

  /** The hosts that count in these groups, in Ansible's order. */
  hostsIn(names: string[]): Host[] {
    const hosts = names.flatMap((name) => this.graph.groups.get(name) ?? []).flatMap(hostsOf);
    return [...new Set(hosts)].filter((host) => this.counts(host));
  }

  /** The variables of a host, from the lowest precedence to the highest. */
  layersOf(host: Host): Settings[] {
    let layers = this.layers.get(host);
    if (!layers) {
      const groups = this.cluster?.groupsFor(host) ?? groupsOf(host).map((group) => ({ group, isRival: false }));
      const ofGroups = (varsOf: (group: Group) => Settings | undefined): (Settings | undefined)[] =>
        groups.map(({ group, isRival }) => (isRival ? withoutEtcdVars(varsOf(group)) : varsOf(group)));
      layers = [
        ...ofGroups((group) => group.vars),
        ...this.groupVars.map((directory) => directory.varsOf('all')),
        ...this.groupVars.flatMap((directory) => ofGroups((group) => directory.varsOf(group.name)).slice(1)),
        host.vars,
        ...this.hostVars.map((directory) => directory.varsOf(host.name)),
        this.extraVars,
      ].filter((layer): layer is Settings => layer !== undefined && layer.size > 0);
      this.layers.set(host, layers);
    }
    return layers;
  }

  setting(host: Host, name: string): Setting | undefined {
    return this.layersOf(host)
      .findLast((layer) => layer.has(name))
      ?.get(name);
  }

  /** What group_vars says of a group, which an installer may make only as it runs. */
  groupFileSetting(group: string, name: string): Setting | undefined {
    return this.groupVars.map((directory) => directory.varsOf(group)?.get(name)).findLast(Boolean);
  }
}

function flag(name: string, value: string | undefined): Setting | undefined {
  return value ? { value: new Unsafe(value), at: { file: name } } : undefined;
}
