// Judges a walk by etcdctl and the writer's record. What quorate says of the cluster counts for nothing here.
import type { Host, Writer } from '../../lab/index.js';
import { names, type World } from './world.js';

/** A member that has quorum answers well within this. One that has none should not hold up the walk. */
const BRIEFLY = ['--dial-timeout=700ms', '--command-timeout=700ms'];

export class Judge {
  /** The hosts whose members committed a write at the last look. */
  serving: Host[] = [];
  /** As of the last look that found a quorum. */
  voters: Host[] = [];
  clusterId: string | undefined;
  readonly counts = { 'writes acknowledged': 0, 'writes given up': 0, 'looks with quorum': 0 };
  /** Acknowledged keys that must be there. */
  private readonly owed = new Set<string>();
  /** Those of them that may be missing at the next look. */
  private excused = new Set<string>();
  private neighbourWas: string | undefined;
  private looks = 0;

  constructor(
    private readonly world: World,
    private readonly writer: Writer,
  ) {}

  /** The writes so far may be gone. Any that are found at the next look are owed again. */
  async excuseWritesSoFar(): Promise<void> {
    await this.readRecord();
    this.excused = new Set(this.owed);
  }

  /** From now on, nothing on the neighbour's host may change. */
  async watchNeighbour(): Promise<void> {
    this.neighbourWas = await this.world.neighbour?.fingerprint();
  }

  /** Throws if a rule is broken. */
  async look(): Promise<void> {
    await this.checkNeighbour();
    await this.readRecord();
    const probe = (host: Host) => `/probe/${this.looks}/${host.name}`;
    this.looks++;
    const puts = await Promise.all(this.world.ours.map((host) => this.ask(host, 'put', probe(host), 'yes')));
    this.serving = this.world.ours.filter((_, i) => puts[i] !== undefined);

    const listings = await Promise.all(
      this.serving.map((host) => this.ask(host, 'get', '/', '--prefix', '--keys-only')),
    );
    const views = this.serving.flatMap((host, i) =>
      listings[i] ? [{ host, keys: new Set(listings[i].split('\n')) }] : [],
    );
    for (const { host, keys } of views) {
      const apart = this.serving.filter((other) => !keys.has(probe(other)));
      if (apart.length > 0) throw new Error(`Two clusters take writes: ${host.name} lacks those of ${names(apart)}`);
    }
    for (const { host, keys } of views) this.checkWrites(host, keys);
    if (views.length === 0) return;
    this.excused.clear();
    this.counts['looks with quorum']++;
    await this.noteMembers(views[0].host);
  }

  private checkWrites(host: Host, keys: Set<string>): void {
    const missing = [...this.owed].filter((key) => !keys.has(key));
    const lost = missing.filter((key) => !this.excused.has(key));
    if (lost.length > 0) throw new Error(`${lost.length} acknowledged writes are lost: ${host.name} lacks ${lost[0]}`);
    for (const key of missing) this.owed.delete(key);
    this.counts['writes given up'] += missing.length;
  }

  private async checkNeighbour(): Promise<void> {
    const { neighbour } = this.world;
    if (!neighbour) return;
    const [was, now] = [this.neighbourWas, await neighbour.fingerprint()].map((text) => text.split('\n'));
    const changed = [...was.filter((line) => !now.includes(line)), ...now.filter((line) => !was.includes(line))];
    if (changed.length > 0)
      throw new Error(`The other cluster, on ${neighbour.name}, was touched:\n${changed.join('\n')}`);
    const keys = await this.world.cluster.etcdctl(['get', '', '--prefix', '--keys-only'], { on: neighbour });
    if (keys.trim() !== 'neighbour') throw new Error(`The other cluster, on ${neighbour.name}, now holds:\n${keys}`);
  }

  private async readRecord(): Promise<void> {
    const keys = await this.writer.acknowledged();
    for (const key of keys.slice(this.counts['writes acknowledged'])) this.owed.add(key);
    this.counts['writes acknowledged'] = keys.length;
  }

  private async noteMembers(on: Host): Promise<void> {
    const { cluster, ours } = this.world;
    try {
      const [members, status] = await Promise.all([cluster.members({ on }), cluster.status(on)]);
      const urls = members.filter(({ isLearner }) => !isLearner).flatMap(({ peerURLs }) => peerURLs);
      this.voters = ours.filter((host) => urls.includes(`https://${host.ip}:2380`));
      this.clusterId = status.clusterId;
    } catch {
      // The member has just stopped. The last list stands until the next look.
    }
  }

  /** Nothing, if no member runs there or it does not answer. */
  private ask(on: Host, ...args: string[]): Promise<string | undefined> {
    return this.world.cluster.etcdctl([...args, ...BRIEFLY], { on }).catch(() => undefined);
  }
}
