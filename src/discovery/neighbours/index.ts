// From a host or two to the hosts of all members.

import { isIP } from 'node:net';
import { NAME_PATTERN } from '../../inventory/schemas.js';
import { aliasesOf } from '../../model/cluster/aliases.js';
import { type Cluster, hostRows, interpret } from '../../model/cluster/cluster.js';
import { usableName } from '../../model/cluster/member-name.js';
import type { Connection } from '../../model/connection.js';
import { QuorateError } from '../../model/errors.js';
import type { Desired, DesiredHost, HostVars } from '../../model/facts/desired.js';
import { type Advice, type Member, present } from '../../model/facts/facts.js';
import { hostOf } from '../../model/facts/urls.js';
import { listed, unique } from '../../model/words.js';
import type { ConnectOptions } from '../../remote/connect.js';
import type { Fleet } from '../../remote/fleet.js';
import { discover } from '../index.js';
import { advertisedBy } from './addresses.js';
import { PERSONAL, processOf, type Visit, varsToTellApart, visit, visitMember } from './visit.js';

export interface Neighbourhood {
  /** With every host that was reached taken for a member's, a master and a client, so that all are looked for. */
  cluster: Cluster;
  /** By member ID: why its host was not reached. */
  failures: Map<string, Advice>;
}

/** Looks at the given hosts, and then at those of the members that they list. It changes nothing. */
export function followMembers(given: Desired, fleet: Fleet, options: ConnectOptions): Promise<Neighbourhood> {
  return new Search(given, fleet, options).run();
}

class Search {
  private readonly hosts: DesiredHost[] = [];
  private readonly visits = new Map<string, Visit>();
  private readonly failures = new Map<string, Advice>();
  private readonly tried = new Set<string>();
  private readonly model: DesiredHost;
  private readonly first: Connection;
  /** OpenShift 4 is reached through `oc`, and its members are named as their Nodes. */
  private readonly hostless: boolean;

  constructor(
    private readonly given: Desired,
    private readonly fleet: Fleet,
    private readonly options: ConnectOptions,
  ) {
    this.model = present(
      given.hosts.find(({ name }) => name === given.firstEtcdHost),
      'first host',
    );
    this.first = this.connectionOf(this.model);
    this.hostless = given.vars.openshift_kubeconfig_path !== undefined;
  }

  async run(): Promise<Neighbourhood> {
    const arrivals = await Promise.all(this.given.hosts.map((host) => this.arriveAt(this.connectionOf(host))));
    for (const [i, arrival] of arrivals.entries()) this.add(arrival, this.given.hosts[i]?.vars ?? {});
    let cluster = await this.look(this.given.vars.etcd_cluster_id);
    refuseWithoutCluster(cluster);
    // A member that is behind may list fewer members than those that it leads to.
    while (await this.addMembersOf(cluster)) cluster = await this.look(cluster.id);
    return { cluster, failures: this.failures };
  }

  private connectionOf({ name }: DesiredHost): Connection {
    return present(this.fleet.connections.get(name), `connection to ${name}`);
  }

  private async arriveAt(connection: Connection): Promise<Visit> {
    return this.hostless ? { connection, hostname: '', processes: [] } : visit(connection, this.options);
  }

  private async look(clusterId: string | undefined): Promise<Cluster> {
    const desired = {
      hosts: [...this.hosts].sort((a, b) => (a.name < b.name ? -1 : 1)),
      vars: { ...this.given.vars, etcd_cluster_id: clusterId },
    };
    return interpret(desired, await discover(desired, this.fleet));
  }

  /** Whether there is anything new to look at. */
  private async addMembersOf(cluster: Cluster): Promise<boolean> {
    const before = JSON.stringify(this.hosts);
    for (const { name, host, member } of hostRows(cluster)) {
      const known = this.visits.get(name);
      if (member && known) Object.assign(host.vars, varsToTellApart(known, member));
    }
    const missing = unique(
      cluster.rows.map(({ host, member, verdict }) => (host || verdict === 'temporary' ? undefined : member)),
    );
    const fresh = missing.filter(({ id }) => !this.tried.has(id));
    const found = await Promise.all(fresh.map((member) => this.find(member, cluster)));
    const shared = Object.entries(this.model.vars).filter(([name]) => !PERSONAL.includes(name));
    for (const [i, member] of fresh.entries()) {
      const host = found[i];
      if (host) this.add(host, { ...Object.fromEntries(shared), ...varsToTellApart(host, member) }, member);
    }
    return JSON.stringify(this.hosts) !== before;
  }

  private async find(member: Member, cluster: Cluster): Promise<Visit | undefined> {
    this.tried.add(member.id);
    try {
      if (this.hostless) return await this.arriveAt({ ...this.first, name: member.name, address: member.name });
      const sharing = [...this.visits.values()].find((each) => processOf(each, member));
      if (sharing) return sharing;
      refuseSharedHost(member, cluster);
      return await visitMember(member, this.first, this.options);
    } catch (error) {
      if (!(error instanceof QuorateError)) throw error;
      this.failures.set(member.id, { message: error.message, fix: error.fix });
      return undefined;
    }
  }

  /** A host keeps the name by which it was reached. One that was reached by address is called as it calls itself. */
  private add(found: Visit, vars: HostVars, member?: Member): void {
    const { connection, hostname } = found;
    const isShared = [...this.visits.values()].includes(found);
    const labels = isShared ? [] : [isIP(connection.name) ? usableName(hostname) : undefined, connection.name];
    const name = unique([...labels, member?.name, `member-${member?.id ?? this.hosts.length}`]).find(
      (each) => NAME_PATTERN.test(each) && !this.visits.has(each),
    ) as string;
    this.visits.set(name, found);
    this.fleet.connections.set(name, { ...connection, name });
    this.hosts.push({ ...this.model, name, master: !isShared, client: !isShared, vars: { ...vars } });
  }
}

/** The names and addresses of containers mean nothing outside their host, and may be those of any machine here. */
function refuseSharedHost(member: Member, cluster: Cluster): void {
  const advertised = advertisedBy(member);
  const rows = hostRows(cluster).filter((row) => row.member);
  const beside = rows.find(({ host, machine, member: other }) => {
    const aliases = aliasesOf(host, machine);
    const onBridge =
      machine.etcd?.uneditable?.ownNetwork && !other?.peerUrls.some((url) => aliases.includes(hostOf(url)));
    return onBridge || advertised.some((each) => aliases.includes(each));
  });
  if (!beside) return;
  throw new QuorateError(
    `it seems to share ${beside.name} with another member, and no process of it was found there`,
    `List it with the ansible_host of ${beside.name}, and give both etcd_member_name, and etcd_unit if they have units.`,
  );
}

function refuseWithoutCluster({ conflicts, members, facts, desired }: Cluster): void {
  const silence = facts.controller?.hostless ? facts.controller.silence : undefined;
  const unreachable = facts.hosts.find((machine) => machine.unreachable)?.unreachable;
  const obstacle =
    silence ?? unreachable ?? (members.length === 0 || desired.hosts.length > 1 ? conflicts[0] : undefined);
  if (obstacle) throw new QuorateError(obstacle.message, obstacle.fix);
  if (members.length > 0) return;

  const names = desired.hosts.map(({ name }) => name);
  const odd = facts.hosts.find((machine) => machine.unrecognised);
  if (odd) throw new QuorateError(`${odd.name} ${odd.unrecognised}`, 'Name another member, or add -e etcd_unit=UNIT.');
  // A client's endpoint may be a load balancer, so it is not followed.
  const [endpoint] = facts.hosts.flatMap(({ clients }) => clients.flatMap(({ endpoints }) => endpoints));
  throw new QuorateError(
    `No etcd member was found on ${listed(names)}${endpoint ? `, only a client of ${endpoint}` : ''}`,
    endpoint
      ? `Name a member's host too, as in: quorate discover ${hostOf(endpoint)} ${names.join(' ')}`
      : 'Name a host on which etcd runs, or has its data.',
  );
}
