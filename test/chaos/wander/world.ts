// The hosts of a walk, the inventory, and what can be done to them by hand.
import { join } from 'node:path';
import { Cluster, type Host, installBinaries, installCluster, type Lab } from '../../lab/index.js';

export type Group = 'etcd' | 'new_etcd' | 'retired_etcd' | 'broken_etcd';

/** Where the lab's installer, and where `bootstrap`, keep etcd's settings. */
export const CONFIGS = '/etc/etcd/etcd.conf /etc/etcd/etcd.env';
export const QUICK_ELECTIONS = { 'heartbeat-interval': 100, 'election-timeout': 600 };
const DATA = '/var/lib/etcd/member';

/** Every etcd on the hosts but the neighbour's, whatever its cluster ID, so that a second cluster is written to too. */
class OurMembers extends Cluster {
  constructor(private readonly world: World) {
    super(world.lab, world.lab.hosts);
  }

  override running() {
    return this.world.ours.flatMap((host) => host.etcdProcesses()).filter(({ url }) => url);
  }
}

export class World {
  readonly cluster: Cluster;
  /** A host with no group is not in the inventory. */
  readonly groups = new Map<Host, Group>();
  /** `etcd_cluster_id`, while quorate has asked for it. */
  pinnedId: string | undefined;
  /** The host of another cluster. */
  neighbour: Host | undefined;
  /** A copy of one host's disk. */
  copy: { host: Host; path: string } | undefined;
  /** The latest backup. */
  snapshot: string;
  partitioned = false;

  private constructor(readonly lab: Lab) {
    this.cluster = new OurMembers(this);
    this.snapshot = join(lab.dir, 'first.db');
  }

  /** Three members, and two spare hosts. */
  static async create(lab: Lab): Promise<World> {
    const [first, second, third, ...spare] = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4', 'etcd-5');
    const members = [first, second, third];
    await Promise.all([
      installCluster(lab, { hosts: members, settings: QUICK_ELECTIONS }),
      ...spare.map((host) => installBinaries(host)),
    ]);
    const world = new World(lab);
    for (const host of members) world.groups.set(host, 'etcd');
    await world.cluster.etcdctl(['snapshot', 'save', world.snapshot], { on: first });
    return world;
  }

  get ours(): Host[] {
    return this.lab.hosts.filter((host) => host !== this.neighbour);
  }

  get wanted(): Host[] {
    return this.listed('etcd', 'new_etcd').filter((host) => host !== this.neighbour);
  }

  /** With no argument, the hosts that the inventory does not name. */
  listed(...groups: Group[]): Host[] {
    const fits = (group?: Group) => (group ? groups.includes(group) : groups.length === 0);
    return this.lab.hosts.filter((host) => fits(this.groups.get(host)));
  }

  inventory(): string {
    const groups = Object.fromEntries([...this.groups.values()].map((group) => [group, this.listed(group)]));
    return this.lab.inventory({ ...groups, vars: { etcd_cluster_id: this.pinnedId } });
  }

  /** The operator's network says at once that the host is gone, which saves seconds at each look. */
  async powerOff(host: Host): Promise<void> {
    await host.powerOff();
    await this.lab.network.ip(`route replace unreachable ${host.ip}/32`);
  }

  /** A member that boots with force-new-cluster does harm that is not quorate's, so the setting goes first. */
  async powerOn(host: Host): Promise<void> {
    if (host.pid) return;
    await this.dropForceSetting(host);
    await this.lab.network.ip(`route flush ${host.ip}/32`);
    await host.powerOn();
  }

  async heal(): Promise<void> {
    this.partitioned = false;
    await this.lab.heal();
  }

  /** A blank disk, with etcd's programs. */
  async reinstall(host: Host): Promise<void> {
    await this.lab.network.ip(`route flush ${host.ip}/32`);
    await host.reinstall();
    await installBinaries(host);
  }

  /** Says whether there was any. The unit is disabled, as etcd would begin a new cluster at the next boot. */
  async removeData(host: Host): Promise<boolean> {
    const had = await this.hasData(host);
    const stop = host.pid ? 'systemctl kill -s KILL etcd || true; systemctl stop etcd || true' : '';
    await host.sh(`${stop}\nrm -rf ${DATA} /etc/systemd/system/*.wants/etcd.service`);
    if (host.pid) await host.sh('systemctl daemon-reload');
    return had;
  }

  hasData(host: Host): Promise<boolean> {
    return host.exists(`${DATA}/wal`);
  }

  /** Says whether there was one. */
  async dropForceSetting(host: Host): Promise<boolean> {
    const drop = `files=$(grep -ls FORCE_NEW_CLUSTER ${CONFIGS} || true); sed -i /FORCE_NEW_CLUSTER/d $files`;
    return (await host.trySh(drop)).code === 0;
  }
}

export function names(hosts: Host[]): string {
  return hosts.map(({ name }) => name).join(', ');
}
