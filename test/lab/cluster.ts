import { deepStrictEqual } from 'node:assert';
import { artifact } from './cache.js';
import type { EtcdProcess, TlsFiles } from './etcd-process.js';
import type { Host } from './host.js';
import type { Lab } from './lab.js';
import { checked, type Result, waitFor } from './process.js';
import { startWriter, type Writer } from './writer.js';

export interface Member {
  /** Unpadded hex, as etcdctl prints it. */
  id: string;
  /** Empty until the member has started. */
  name: string;
  peerURLs: string[];
  clientURLs: string[];
  isLearner: boolean;
}

export interface EtcdctlOptions {
  /** Ask this host's member alone. */
  on?: Host;
  input?: string | Buffer;
}

/** JSON.parse would round the 64-bit IDs. */
function parseJson(text: string) {
  return JSON.parse(
    text.replace(/"(ID|\w+_id|leader)":(\d+)/g, (_, key, id) => `"${key}":"${BigInt(id).toString(16)}"`),
  );
}

/** Judges a cluster with the real etcdctl. Members and their certificates are looked up afresh for every call. */
export class Cluster {
  /** The ID that the cluster had when it was first seen running. */
  id: string | undefined;
  /** Paths on the machine to use instead of the members' own, such as a certificate for etcd's root user. */
  credentials: Partial<TlsFiles> = {};
  /** If set, etcdctl and the writer log in as root. */
  password: string | undefined;

  /** `hosts` are where it began. Members that join later are found by the cluster ID in their data. */
  constructor(
    readonly lab: Lab,
    readonly hosts: Host[],
    private readonly clientPort = 2379,
  ) {}

  /** The members that run now. When none has the first ID, as after a restore, those that took their place. */
  running(): EtcdProcess[] {
    const all = this.lab.hosts.flatMap((host) => host.etcdProcesses()).filter(({ url }) => url);
    const atHome = all.find((etcd) => this.hosts.includes(etcd.host) && this.onClientPort(etcd));
    this.id ??= atHome?.clusterId;
    const id = all.some(({ clusterId }) => clusterId === this.id) ? this.id : atHome?.clusterId;
    return all
      .filter(({ clusterId }) => clusterId === id)
      .map((etcd) => ({ ...etcd, tls: etcd.tls && { ...etcd.tls, ...this.credentials } }));
  }

  async tryEtcdctl(args: string[], { on, input }: EtcdctlOptions = {}): Promise<Result> {
    return this.call(args, on ? [this.memberOn(on)] : this.running(), input);
  }

  /** Returns standard output, and throws if etcdctl fails. */
  async etcdctl(args: string[], options?: EtcdctlOptions): Promise<string> {
    return checked(`etcdctl ${args.join(' ')}`, await this.tryEtcdctl(args, options));
  }

  /** Turns authentication on, with a user root. From then on etcdctl and the writer log in with this password. */
  async requirePassword(password: string): Promise<void> {
    await this.etcdctl(['user', 'add', `root:${password}`]);
    await this.etcdctl(['user', 'grant-role', 'root', 'root']);
    this.password = password;
    await this.etcdctl(['auth', 'enable']);
  }

  async members(options?: EtcdctlOptions): Promise<Member[]> {
    const { members } = parseJson(await this.etcdctl(['member', 'list', '-w', 'json'], options));
    const unstarted = { name: '', clientURLs: [], isLearner: false };
    return members.map(({ ID, ...member }: { ID: string }) => ({ id: ID, ...unstarted, ...member }));
  }

  async status(
    on: Host,
  ): Promise<{ id: string; clusterId: string; leader: string; version: string; revision: number }> {
    const [{ Status }] = parseJson(await this.etcdctl(['endpoint', 'status', '-w', 'json'], { on }));
    const { member_id: id, cluster_id: clusterId, revision } = Status.header;
    return { id, clusterId, leader: Status.leader, version: Status.version, revision };
  }

  leader(): Promise<Host> {
    return waitFor('a leader', async () => {
      for (const { host } of this.running()) {
        const { id, leader } = await this.status(host);
        if (id === leader) return host;
      }
      return undefined;
    });
  }

  /** Exactly these hosts vote, there is no learner, and each serves a new connection made with any one's certificate. */
  async assertHealthy(hosts = this.hosts, { timeoutMs = 30_000 } = {}): Promise<void> {
    const check = async () => {
      const members = hosts.map((host) => this.memberOn(host));
      for (const { host, tls } of members[0]?.tls ? members : members.slice(0, 1)) {
        checked(`endpoint health as ${host.name}`, await this.call(['endpoint', 'health'], members, undefined, tls));
      }
      const statuses = parseJson(checked('status', await this.call(['endpoint', 'status', '-w', 'json'], members)));
      const serving = statuses.map(
        ({ Status }: { Status: { header: { member_id: string } } }) => Status.header.member_id,
      );
      const listed = await this.members({ on: hosts[0] });
      deepStrictEqual(listed.map(({ id, isLearner }) => (isLearner ? `${id} (learner)` : id)).sort(), serving.sort());
      return true;
    };
    await waitFor(`a healthy cluster of ${hosts.map((host) => host.name).join(', ')}`, check, { timeoutMs });
  }

  /** Resolves once the first write is acknowledged. A faster writer measures gaps better, and slows the tests beside it. */
  startWriter(intervalMs = 200): Promise<Writer> {
    return startWriter(this, intervalMs);
  }

  private onClientPort({ url }: EtcdProcess): boolean {
    return url?.endsWith(`:${this.clientPort}`) ?? false;
  }

  private memberOn(host: Host): EtcdProcess {
    const all = host.etcdProcesses().filter(({ url }) => url);
    const etcd = all.find((etcd) => this.onClientPort(etcd)) ?? all[0];
    if (!etcd) throw new Error(`No etcd that the operator can reach runs on ${host.name}`);
    return { ...etcd, tls: etcd.tls && { ...etcd.tls, ...this.credentials } };
  }

  private async call(
    args: string[],
    members: EtcdProcess[],
    input?: string | Buffer,
    tls = members[0]?.tls,
  ): Promise<Result> {
    if (members.length === 0) throw new Error('No member of the cluster is running');
    const flags = [`--endpoints=${members.map(({ url }) => url)}`];
    if (tls) flags.push(`--cacert=${tls.ca}`, `--cert=${tls.cert}`, `--key=${tls.key}`);
    // With auto-tls there is no CA to verify by.
    else if (members[0]?.url?.startsWith('https'))
      flags.push('--insecure-transport=false', '--insecure-skip-tls-verify');
    if (this.password) flags.push(`--user=root:${this.password}`);
    return this.lab.exec(`${await artifact('etcd-3.5')}/usr/bin/etcdctl`, [...flags, ...args], { input });
  }
}
