// Judges a plan by playing its steps on a model of its own. It shares no code with the planner or its simulation.
import type { Facts } from '../../src/model/facts/facts.js';
import type { Plan } from '../../src/model/plan.js';
import { type Fault, idOf, ipOf, movedIpOf, type Spec } from './world.js';
import { MASTER_DIR } from './world-parts.js';

interface Process {
  host: string;
  runs: boolean;
  /** The CAs in its file, and those that it read at its start. */
  onFile: string[];
  loaded: string[];
}
interface Etcd extends Process {
  seat?: 'voter' | 'learner';
  hung: boolean;
  /** The host whose certificates it uses. */
  at: string;
}
interface Master extends Process {
  endpoints: string[];
  using: string[];
  presents?: string;
}

const [PEER, SERVER, CLIENT] = ['/etc/etcd/peer.crt', '/etc/etcd/server.crt', `${MASTER_DIR}/master.etcd-client.crt`];
const CHANGES_THE_LIST = /^(add|promote|remove|update)-member$|^start-temporary-voter$/;
const HARMLESS =
  /^(prepare-host|open-ports|rehearse-member|copy-binaries|write-config|edit-config|update-member|(write|clear)-intent|stop-temp.*)$/;

class Model {
  readonly members: Etcd[];
  readonly masters: Master[];
  /** The CA of each `host path`, where that is no longer the first one or none. */
  readonly issued = new Map<string, string>();
  snapshot = false;

  constructor(
    private readonly spec: Spec,
    facts: Facts,
  ) {
    const founders = Array.from({ length: spec.members ?? 3 }, (_, i) => `etcd-${i + 1}`);
    const trusting = { onFile: ['ca'], loaded: ['ca'] };
    this.members = [...new Set([...founders, ...Object.keys(spec.faults ?? {})])].map((host) => {
      const learns = this.is(host, 'joining', 'added') && (spec.version ?? '3.5') >= '3.4';
      const seated = founders.includes(host) || this.is(host, 'joining', 'added');
      const runs = seated && !this.is(host, 'added', 'stopped', 'powered-off', 'wiped', 'reinstalled', 'moved');
      const seat = learns ? 'learner' : seated ? 'voter' : undefined;
      return {
        host,
        seat,
        runs,
        at: host,
        hung: this.is(host, 'unresponsive') && !this.is(host, 'expired'),
        ...trusting,
      };
    });
    // Without quorum, a member that is silent is taken to be waiting for it.
    if (!this.quorum()) for (const member of this.members) member.hung = false;
    this.masters = facts.hosts.flatMap(({ name: host, clients }) =>
      clients.map(({ endpoints }) => {
        return { host, runs: true, endpoints, using: endpoints, presents: this.signer(host, CLIENT), ...trusting };
      }),
    );
  }

  is(host: string, ...faults: Fault[]) {
    return faults.some((fault) => [this.spec.faults?.[host]].flat().includes(fault));
  }

  /** None for a certificate that has expired. */
  signer(host: string, path: string) {
    const expired = this.spec.tls !== false && ((this.spec.caDays ?? 1) < 0 || this.is(host, 'expired'));
    return this.issued.get(`${host} ${path}`) ?? (expired ? undefined : 'ca');
  }

  serving() {
    const accepted = ({ at, loaded }: Etcd) => loaded.includes(this.signer(at, PEER) ?? '');
    return this.members.filter((each) => each.seat === 'voter' && each.runs && !each.hung && accepted(each));
  }

  quorum(without?: string | null) {
    const voters = this.members.filter(({ seat }) => seat === 'voter');
    return this.serving().filter(({ host }) => host !== without).length > voters.length / 2;
  }

  /** Everything that is wrong now, so that a step can be blamed for what it adds. */
  ills() {
    const running = this.members.filter((each) => each.seat && each.runs && !this.is(each.host, 'commented-out'));
    // An expired certificate is never a step's doing.
    const refuses = (judges: Process[], ca: string | undefined, whose: string) =>
      judges.filter(({ loaded }) => ca && !loaded.includes(ca)).map(({ host }) => `${host} refuses ${whose}`);
    const leadsTo = (url: string, { host }: Etcd) =>
      [host, this.is(host, 'moved') ? movedIpOf(host) : ipOf(host)].includes(new URL(url).hostname);
    return [
      ...running.flatMap(({ host, at }) => [
        ...refuses(running, this.signer(at, PEER), `the peer ${host}`),
        ...refuses(this.masters, this.signer(at, SERVER), `the server ${host}`),
      ]),
      ...this.masters.flatMap(({ host, presents }) => refuses(running, presents, `the master ${host}`)),
      ...this.masters
        .filter(({ using }) => !using.some((url) => this.serving().some((member) => leadsTo(url, member))))
        .map(({ host }) => `the master ${host} has no live endpoint`),
    ];
  }

  /** Plays a step, and says why it may not be played. */
  // biome-ignore lint/suspicious/noExplicitAny: each kind of step has parameters of its own.
  play(kind: string, params: any): string | undefined {
    const { host } = params;
    const member = this.members.find((each) =>
      params.id?.startsWith('e') ? idOf(each.host) === params.id : each.host === (host ?? 'temporary'),
    );
    const master = this.masters.find((each) => each.host === host);
    if (CHANGES_THE_LIST.test(kind) && !this.quorum()) return 'it needs quorum';
    if (this.is(host, 'powered-off', 'no-ssh', 'maintenance') && kind !== 'remove-member')
      return 'the host is out of reach';
    if (params.intent?.kind === 'ca-change' && kind === 'write-intent' && !this.snapshot)
      return 'no snapshot before it';
    if (kind === 'save-snapshot') this.snapshot = true;
    else if (['create-ca', 'store-ca', 'write-ca-directory'].includes(kind) || HARMLESS.test(kind)) return undefined;
    else if (kind === 'issue-certificates') {
      for (const { cert, ca } of params.orders) this.issued.set(`${host} ${cert}`, ca);
    } else if (kind === 'write-trust') {
      const reader = (params.files[0].startsWith(MASTER_DIR) ? master : member) as Process;
      reader.onFile = [...reader.onFile, ...params.add].filter((ca) => !params.drop.includes(ca));
    } else if (kind === 'start-temporary-voter' && member) {
      const loaded = [...member.onFile, ...params.trust];
      this.members.push({ ...member, host: 'temporary', loaded });
    } else if (kind === 'edit-client' && master) master.endpoints = params.change.endpoints ?? master.endpoints;
    else if (kind === 'restart-client' && master) {
      Object.assign(master, { using: master.endpoints, loaded: master.onFile, presents: this.signer(host, CLIENT) });
    } else return member ? this.playOn(member, kind, params) : 'it is about nobody';
    return undefined;
  }

  private playOn(
    member: Etcd,
    kind: string,
    params: { learner?: boolean; from?: string; staging?: boolean },
  ): string | undefined {
    const started = !this.is(member.host, 'added') && member.host !== 'temporary';
    if (kind === 'copy-files') member.onFile = this.members.find(({ host }) => host === params.from)?.onFile ?? [];
    else if (kind === 'start-member' || kind === 'restart-member') {
      if (!member.seat) return 'it is not a member';
      Object.assign(member, { runs: true, hung: false, loaded: member.onFile });
    } else if (kind === 'add-member') {
      if (member.seat || member.runs) return 'it is a member already, or still runs';
      if (params.learner && (this.spec.version ?? '3.5') < '3.4') return 'this etcd has no learners';
      member.seat = params.learner ? 'learner' : 'voter';
    } else if (kind === 'promote-member') {
      if (member.seat !== 'learner' || !member.runs) return 'it is not a learner that runs';
      member.seat = 'voter';
    } else if (kind === 'remove-member') {
      if (member.seat === 'voter' && started && !this.snapshot) return 'no snapshot before it';
      const keep =
        !this.is(member.host, 'retired') && member.host !== 'temporary' && this.spec.vars?.member !== member.host;
      if (keep && member.runs) return 'it is alive, and nobody asked for that';
      Object.assign(member, { seat: undefined, runs: false });
    } else if (kind === 'stop-member' && params.staging && !this.serving().includes(member)) {
      // One that serves nobody may be stopped before its removal, as its host is about to be staged.
      member.runs = false;
    } else if (kind === 'stop-member' || kind === 'set-aside-data') {
      if (member.seat && !this.is(member.host, 'added')) return 'it is still a member';
    } else return 'the referee does not know this kind of step';
    return undefined;
  }
}

/** The first thing that a plan makes worse without naming the risk. */
export function foul(spec: Spec, facts: Facts, { steps, risks }: Plan): string | undefined {
  const model = new Model(spec, facts);
  const restarted = new Set<string | null>();
  for (const [i, { kind, host, summary, params }] of steps.entries()) {
    const [had, ills] = [model.quorum(), model.ills()];
    const fault = model.play(kind, params);
    // A silent member served nobody, even where the model takes it to be waiting for quorum.
    const pauses = kind === 'restart-member' && (restarted.has(host) || !model.is(host ?? '', 'unresponsive'));
    if (kind === 'restart-member') restarted.add(host);
    const lost = had && !model.quorum(pauses ? host : undefined);
    // Without quorum nothing is served, so there is nothing to make worse until it is back.
    const worse = had ? model.ills().find((ill) => !ills.includes(ill)) : undefined;
    const unnamed = [
      lost && !risks.includes('downtime') && 'quorum is lost',
      kind === 'create-ca' && !risks.includes('new-ca') && 'a CA is made',
      kind === 'remove-member' && !host && params.id.startsWith('e') && !risks.includes('remove') && 'it is unlisted',
    ];
    const why = fault ?? worse ?? unnamed.find(Boolean);
    if (why) return `step ${i + 1} (${host}: ${summary}): ${why}`;
  }
  return undefined;
}
