// The operator's inventory, and the `Desired` that quorate would read from it.
import { type Host, hasSsh, type Owner, type World } from './world.js';

export class Inventory {
  /** By host. */
  readonly groups = new Map<string, string[]>();
  clusterId?: string;
  /** `etcd_settings`, for all hosts. */
  settings: Record<string, string | null> = {};
  readonly hostVars = new Map<string, { etcd_member_name?: string; etcd_data_dir?: string }>();

  constructor(
    private readonly world: World,
    readonly owner: Owner,
  ) {}

  /** Lists the host under these groups alone, or with none takes it out. Says whether that changed anything. */
  list(host: Host, ...groups: string[]): boolean {
    const before = this.groups.get(host.name) ?? [];
    if (groups.length > 0) this.groups.set(host.name, groups.sort());
    else this.groups.delete(host.name);
    return before.join() !== groups.join();
  }

  has(host: Host, ...groups: string[]): boolean {
    const own = this.groups.get(host.name);
    return own !== undefined && (groups.length === 0 || groups.some((group) => own.includes(group)));
  }

  hosts(...groups: string[]): Host[] {
    return this.world.hosts.filter((host) => this.has(host, ...groups)).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  wanted(): Host[] {
    return this.hosts('etcd', 'new_etcd');
  }

  reaches(host: Host): boolean {
    return this.has(host) && hasSsh(host);
  }

  desired({ limit, ...extraVars }: Record<string, unknown>) {
    const hosts = this.hosts().map((host) => ({
      name: host.name,
      groups: ['all', ...this.groups.get(host.name)],
      wanted: this.has(host, 'etcd', 'new_etcd'),
      established: this.has(host, 'etcd'),
      retired: this.has(host, 'retired_etcd'),
      broken: this.has(host, 'broken_etcd'),
      master: this.has(host, 'masters'),
      newMaster: false,
      client: false,
      vars: {
        ...this.hostVars.get(host.name),
        ...(Object.keys(this.settings).length > 0 && { etcd_settings: this.settings }),
      },
    }));
    return { hosts, limit, vars: { ...(this.clusterId && { etcd_cluster_id: this.clusterId }), ...extraVars } };
  }
}
