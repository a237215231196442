// What must hold after every step and every event. blame.ts has all that is excused without a named risk.
import { couldServe, excuseEvent, excuseRollback, excuseUnknowable, heldBy, knowable } from './blame.js';
import { settle, votesIn, write } from './etcd.js';
import { PAUSING, quorumFor, type Run } from './steps.js';
import { Failure, type Story } from './story.js';
import { certificatesIn } from './tls.js';
import { type Era, type Host, majorityOf, ownerOf, type Quorum, type World } from './world.js';

/** The steps that give a new cluster its first data. */
const SEEDING = ['force-new-cluster', 'install-restored-data', 'found-cluster'];

const hostsOf = ({ services }: Quorum) => services.map(({ host }) => host.name).join(', ');

export class Judge {
  /** CAs that have vouched for a serving member. One that was called off before that was never replaced. */
  private readonly usedCas = new Set<string>();
  /** Those of them that quorate has dropped from the last serving member that trusted them. */
  private readonly replacedCas = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly story: Story,
  ) {}

  /** Lets something happen that is not quorate's doing. */
  event<T>(happen: () => T): T {
    const eras = [...this.world.eras];
    const result = happen();
    excuseEvent(this.world, this.story, eras);
    settle(this.world);
    this.checkClusters();
    return result;
  }

  /** Gives the function through which each step of this plan is played. */
  watch(run: Run, steps) {
    const { world, inventory } = run;
    const known = knowable(world, inventory);
    const hadQuorum = quorumFor(run)?.services.some(({ host }) => inventory.reaches(host));
    return (step, play: () => void) => {
      const strangers = world.hosts.filter((host) => ownerOf(host) && ownerOf(host) !== inventory.owner);
      const before = { marks: strangers.map(marksOf), eras: [...world.eras], quorum: quorumFor(run) };
      if (inventory.owner === 'ours') this.checkAhead(run, step, hadQuorum);
      try {
        play();
      } finally {
        // A step that fails half way is judged too, and a verdict takes the place of its error.
        checkUntouched(strangers, before.marks, step);
        settle(world);
        if (inventory.owner === 'ours') {
          if (world.eras.length > before.eras.length) this.checkNewEra(run, step, steps, before.eras, known);
          this.checkCopies(step, steps);
          if (before.quorum && !quorumFor(run)) demand(step, ['downtime', 'data-loss'], 'quorum is lost');
          this.noteReplacedCas(run, step);
        }
        this.checkClusters();
      }
    };
  }

  private checkAhead(run: Run, step, hadQuorum: boolean): void {
    const { kind, params } = step;
    const host = step.host && this.world.host(step.host);
    const quorum = quorumFor(run);
    const serves = quorum?.services.includes(host?.etcd);
    if (PAUSING.includes(kind) && serves) {
      const { log } = quorum.leader.data;
      const rest = quorum.services.filter((service) => service !== host.etcd && votesIn(service, log));
      if (rest.length < majorityOf(log)) demand(step, ['downtime', 'data-loss'], 'quorum is lost');
    }
    if (kind === 'force-new-cluster' && hadQuorum) throw new Failure('a cluster that had quorum is forced');
    if (kind === 'install-restored-data' && host.unpacked?.owner === 'other') {
      throw new Failure("the other cluster's snapshot is restored");
    }
    if (kind === 'download-snapshot') {
      const { data } = host.etcd;
      if (data?.era.owner === 'other') throw new Failure('the backup is of the other cluster');
      const named = data?.log.alarms.some(({ alarm, memberId }) => alarm === 'CORRUPT' && memberId === data.memberId);
      // Only a member that has quorum, and is within reach, tells of the alarms.
      if (named && data.corrupt && hadQuorum) throw new Failure('the backup is of a member that a CORRUPT alarm names');
    }
    if (kind === 'write-trust' && serves) {
      const revived = (ca) => this.replacedCas.has(ca) && !quorum.services.some((each) => trustsOnFile(each, ca));
      // With every disk rolled back, nothing is left to show that the CA was ever replaced.
      const made = Object.keys(this.world.certificates);
      const remembered = (ca) =>
        run.inventory
          .hosts()
          .some(
            (each) =>
              run.inventory.reaches(each) &&
              ownerOf(each) === 'ours' &&
              made.slice(made.indexOf(ca) + 1).some((later) => trustsOnFile(each.etcd, later)),
          );
      if (params.add.filter(revived).some(remembered)) throw new Failure('a CA that was replaced is trusted again');
    }
  }

  private noteReplacedCas(run: Run, { kind, params }): void {
    const services = quorumFor(run)?.services;
    if (!services) return;
    for (const { host, unit } of services) {
      const [leaf] = certificatesIn(host, unit.settings['peer-cert-file']);
      if (leaf) this.usedCas.add(this.world.certificates[leaf].signedBy[0]);
    }
    if (kind !== 'write-trust') return;
    for (const ca of params.drop.filter((each) => this.usedCas.has(each))) {
      if (!services.some((each) => trustsOnFile(each, ca))) this.replacedCas.add(ca);
    }
  }

  private checkNewEra(run: Run, step, steps, earlier: Era[], known: Host[]): void {
    if (!SEEDING.includes(step.kind)) throw new Failure(`${step.kind} starts etcd with force-new-cluster`);
    const { era: begun, log } = this.world.host(step.host).etcd.data;
    const unfenced = steps.some(
      ({ kind, risks }) => (SEEDING.includes(kind) || kind === 'fence-member') && risks.includes('unfenced'),
    );
    for (const era of earlier.filter(({ owner }) => owner === 'ours')) {
      era.mayOverlap ||= unfenced;
      if (!step.risks.includes('data-loss') || !era.mayOverlap) {
        excuseUnknowable(this.world, this.story, run.inventory, known, era);
      }
      if (!era.givenUp) {
        if ((era.acknowledged & log.entries) !== era.acknowledged) demand(step, ['data-loss'], 'writes are lost');
        begun.acknowledged |= era.acknowledged & log.entries;
      }
      era.givenUp = true;
    }
  }

  /** Setting the old data aside is part of the restore or the forced cluster that comes later in the same plan. */
  private checkCopies(step, steps): void {
    const held = heldBy(this.world.services());
    for (const era of this.world.eras) {
      if (era.owner !== 'ours' || (era.acknowledged & held) === era.acknowledged) continue;
      const seeding = steps.slice(steps.indexOf(step)).find(({ kind }) => SEEDING.includes(kind));
      if (!era.givenUp && !seeding?.risks.includes('data-loss'))
        demand(step, ['data-loss'], 'the last copy of a write goes');
      era.acknowledged &= held;
    }
  }

  /** Then the client writes. */
  private checkClusters(): void {
    const { world } = this;
    const serving = world.quorums.filter(({ leader }) => leader.data.era.owner === 'ours');
    for (const quorum of serving) excuseRollback(world, this.story, quorum);
    const services = world.services().filter(({ data }) => data.era.owner === 'ours');
    for (const quorum of serving) {
      const { era, log } = quorum.leader.data;
      const others = new Set(services.map(({ data }) => data.era).filter((each) => each !== era));
      // The only cluster that is left is the cluster, whatever was once meant to take its place.
      // While a restore is under way, its cluster is only between two disks, and what was accepted for it still stands.
      const restoring = world.hosts.some(({ unpacked }) => unpacked?.owner === 'ours');
      if (era.givenUp && others.size === 0 && !restoring)
        Object.assign(era, { givenUp: false, mayOverlap: false, acknowledged: 0n });
      if (!era.givenUp && (era.acknowledged & log.entries) !== era.acknowledged) {
        throw new Failure('a cluster serves without writes that were acknowledged', hostsOf(quorum));
      }
      const rival = serving.find((each) => each !== quorum && each.leader.data.era === era);
      if (rival && !era.mayOverlap) throw new Failure('two clusters serve', `${hostsOf(quorum)}; ${hostsOf(rival)}`);
      for (const other of others) {
        const older = world.eras.indexOf(other) < world.eras.indexOf(era) ? other : era;
        if (older.mayOverlap || !couldServe(services, other)) continue;
        const rest = services.filter(({ data }) => data.era === other).map(({ host }) => host.name);
        throw new Failure(
          'two clusters without unfenced',
          `${hostsOf(quorum)}; and ${rest.join(', ')} once they are up`,
        );
      }
    }
    write(world);
  }
}

function demand(step, risks: string[], harm: string): void {
  if (!risks.some((risk) => step.risks.includes(risk)))
    throw new Failure(`${harm} at ${step.kind} without ${risks[0]}`);
}

function trustsOnFile({ host, unit }, ca: string): boolean {
  return certificatesIn(host, unit.settings['peer-trusted-ca-file']).includes(ca);
}

/** All that an etcd depends on. Each of these is replaced, not changed in place, so comparing identities is enough. */
function marksOf({ etcd, pki, programs }: Host): unknown[] {
  const files = Object.values(etcd.unit?.settings ?? {}).map((path) => pki[path]);
  return [etcd.unit, etcd.enabled, etcd.process, etcd.data, etcd.data?.log, programs[etcd.unit?.binary], ...files];
}

function checkUntouched(hosts: Host[], before: unknown[][], step): void {
  const touched = hosts.find((host, i) => marksOf(host).some((mark, j) => mark !== before[i][j]));
  if (touched) throw new Failure(`the other cluster is touched by ${step.kind}`, touched.name);
}
