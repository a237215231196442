// Rolling jobs and Patroni's pause: their moves, what their steps do, and what must be true of them.
import type { Scene } from './apply.js';
import { quorumOf, settle, start, stop } from './etcd.js';
import { FAULTS } from './events.js';
import type { Move, Sequence } from './generate.js';
import { Random } from './random.js';
import { PAUSING, quorumFor, type Run, StepError } from './steps.js';
import { Failure } from './story.js';
import { masterIsServed } from './tls.js';
import { type Host, hasSsh, STATE_DIR, type World } from './world.js';

const SHARE_WITH_JOBS = 0.3;
const SHARE_WITH_PATRONI = 0.4;
/** Keeps these dice apart from the sequence's own, so that its other moves stay as they are. */
const DICE = 7919;
const RESTART = 'systemctl restart etcd';
const SCOPE = 'main';
const NOTE = `${STATE_DIR}/intents/patroni-pause-${SCOPE}.json`;

/** Puts rolling jobs among the moves, and makes the masters of some sequences the nodes of one Patroni cluster. */
export function withRollingJobs(sequence: Sequence, seed: number, number: number): Sequence {
  const random = new Random(seed + DICE, number);
  const beginning = { ...sequence.beginning, patroni: random.chance(SHARE_WITH_PATRONI) };
  const hosts = Array.from({ length: beginning.members || 3 }, (_, i) => `h${i + 1}`);
  const moves = [...sequence.moves];
  for (let left = random.chance(SHARE_WITH_JOBS) ? 1 + random.below(2) : 0; left > 0; left--) {
    const playbook = random.weighted({ reboot: 5, rolling: 3, restart: 1, defrag: 1 });
    const vars = {
      ...((playbook === 'rolling' || random.chance(0.4)) && { run: random.pick([RESTART, 'true']) }),
      ...(random.chance(beginning.members === 2 ? 0.7 : 0.2) && { etcd_temporary_voter: true }),
      ...(random.chance(0.4) && { limit: random.shuffled(hosts).slice(random.below(hosts.length)).sort() }),
    };
    const stop = random.chance(0.55) ? { at: random.fraction(), killed: random.chance(0.4) } : undefined;
    const job: Move[] = [
      ...(random.chance(0.2) ? [{ event: random.pick(Object.keys(BOOT_FAULTS)), host: random.pick(hosts) }] : []),
      { playbook, vars, stop },
      ...(stop && random.chance(0.5) ? [{ playbook, vars }] : []),
    ];
    moves.splice(random.below(moves.length + 1), 0, ...job);
  }
  return { ...sequence, beginning, moves };
}

export const BOOT_FAULTS: Record<string, (host: Host) => boolean> = {
  'has its unit disabled'({ etcd }) {
    const was = etcd.enabled;
    etcd.enabled = false;
    return was;
  },

  'will hang at its next reboot'(host) {
    host.hangsAtReboot = true;
    return true;
  },
};

function expectBack(run: Run, host: Host, { job }): void {
  settle(run.world);
  if (run.killed) return;
  if (quorumOf(run.world, host.etcd)?.leader.data.clusterId !== run.clusterId)
    throw new StepError(`${host.name}: its member does not serve`, `Mend the cause on ${host.name}: quorate apply`);
  if (job) host.rolled = { job, time: run.world.now() };
}

function nodesOf(run: Run, { nodes }): Host[] {
  return nodes.map(({ host }) => run.world.host(host)).filter(hasSsh);
}

/** The pause is a key in etcd, which a node must be able to write. */
function setPaused(run: Run, nodes: Host[], paused: boolean): void {
  const writable = quorumFor(run)?.leader.data.log.alarms.length === 0;
  if (!writable || !nodes.some((host) => masterIsServed(run.world, host)))
    throw new StepError(`Patroni was not ${paused ? 'paused' : 'resumed'}`, 'Once etcd serves it: quorate apply');
  run.world.patroni.paused = paused;
}

export const ROLLING_STEPS: Record<string, (run: Run, host: Host, params) => void> = {
  'check-start'() {},

  'run-in-turn'(run, host, params) {
    const served = quorumOf(run.world, host.etcd) !== undefined;
    if (params.run === RESTART) {
      stop(host.etcd);
      settle(run.world);
      start(run.world, host.etcd);
    }
    if (served) expectBack(run, host, params);
  },

  'reboot-host'(run, host, params) {
    if (!host.etcd.enabled) throw new Failure('a host is rebooted whose etcd does not start at boot', host.name);
    if (host.temporary.process) throw new Failure('a host is rebooted with a temporary voter on it', host.name);
    FAULTS['is powered off'](host, run.world);
    settle(run.world);
    if (host.hangsAtReboot) {
      host.hangsAtReboot = false;
      throw new StepError(`${host.name} is not back after its reboot`, `Bring ${host.name} back, then run again.`);
    }
    FAULTS['comes back'](host, run.world);
    expectBack(run, host, params);
  },

  'forget-turns'({ world }, _, { hosts }) {
    for (const name of hosts) {
      if (!hasSsh(world.host(name))) throw new Failure('a step is planned on a host that had no SSH', name);
      world.host(name).rolled = undefined;
    }
  },

  'pause-patroni'(run, _, params) {
    const nodes = nodesOf(run, params);
    const note = { kind: 'patroni-pause', scope: SCOPE, hosts: nodes.map(({ name }) => name) };
    if (run.world.patroni.paused && !nodes.some((host) => host.intents[NOTE])) return;
    for (const host of run.killed ? nodes.slice(0, 1) : nodes)
      host.intents[NOTE] = { ...note, clusterId: run.clusterId, operator: 'operator@example', time: run.world.now() };
    if (!run.killed && !run.world.patroni.paused) setPaused(run, nodes, true);
  },

  'resume-patroni'(run, _, params) {
    const holders = params.holders.map((name) => run.world.host(name)).filter((host) => host.intents[NOTE]);
    if (holders.length > 0 && run.world.patroni.paused) setPaused(run, nodesOf(run, params), false);
    for (const host of run.killed ? holders.slice(0, 1) : holders) delete host.intents[NOTE];
  },
};

/** What discovery would learn of the Patroni on a master's host. */
export function patroniOn(world: World, host: Host) {
  if (!world.patroni) return {};
  const { paused } = world.patroni;
  const reachesEtcd = masterIsServed(world, host);
  const state = { paused, primary: host.name === 'm1', postgresRuns: true, hasLeader: true, reachesEtcd };
  return { precaution: { message: 'Patroni may demote its primary', fix: '' }, patroni: { scope: SCOPE, state } };
}

/** Judges a step before it is played. */
export function checkRolling({ world, inventory }: Scene, run: Run, plan, step, limit?: string[]): void {
  const host = step.host && world.host(step.host);
  const takesAway = PAUSING.includes(step.kind) || step.kind === 'remove-member';
  if (takesAway && host && limit && !limit.includes(host.name))
    throw new Failure(`${step.kind} touches a host beyond --limit`, host.name);
  const serves = quorumFor(run)?.services.includes(host?.etcd) && host.etcd.data.era.owner === 'ours';
  const votes =
    serves && host.etcd.data.log.members.some(({ id, learner }) => id === host.etcd.data.memberId && !learner);
  if (!takesAway || !votes || !world.patroni || world.patroni.paused) return;
  const atStake = inventory.hosts('masters').some((each) => hasSsh(each) && masterIsServed(world, each));
  if (atStake && !plan.findings.some(({ message }) => message.includes('is not paused')))
    throw new Failure(`Patroni is neither paused nor warned of at ${step.kind}`);
}

export function isLeftPaused({ world, inventory }: Scene): boolean {
  return world.patroni?.paused === true && inventory.hosts('masters').some(hasSsh);
}
