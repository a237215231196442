import { setTimeout as sleep } from 'node:timers/promises';
import { discover } from '../discovery/index.js';
import type { Examination } from '../doctor/examination.js';
import type { DoctorFinding } from '../doctor/finding.js';
import { diagnose } from '../doctor/index.js';
import { type Observation, observe, type Sighting } from '../doctor/measure/member.js';
import { scanIfLarge } from '../doctor/measure/scan.js';
import { interpret } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { blankHost, type Facts } from '../model/facts/facts.js';
import { statusOf } from '../planner/status.js';
import { seconds } from '../remote/deadline.js';
import { type Options, Session } from './session.js';

export interface DoctorOptions extends Options {
  /** For how many seconds the members are watched. */
  window?: number;
}

/** What `quorate doctor --json` prints. Fields may be added, and none removed. */
export interface Diagnosis {
  /** The worst first. */
  findings: DoctorFinding[];
  clusterId: string | null;
  /** The hosts whose members were sampled at both ends of the window. */
  measured: string[];
  window: number;
}

const DEFAULT_WINDOW = 5;
const [SHORTEST_WINDOW, LONGEST_WINDOW] = [1, 600];
/** The first login may take this long before it shortens the window. */
const LOGIN_MS = 800;
/** Members that are well have answered by then, and one of them can be scanned while the others are waited for. */
const HEAD_START_MS = 1000;
/** The last samples may take this long after the window's end. */
const LAST_SAMPLE_MS = 600;
/** The scan ends this much before the window, so that its last page is in time. */
const LAST_PAGE_MS = 200;
/** The doctor's own work takes less than this, unless its machine is overloaded. */
const OWN_WORK_MS = 1500;
const LONGEST_OVERTIME_MS = 15_000;

/** Watches the members for a few seconds, and says what is wrong. It changes nothing, and takes no lock. */
export async function doctor(options: DoctorOptions = {}): Promise<Diagnosis> {
  const calledAt = performance.now();
  const { window = DEFAULT_WINDOW } = options;
  if (!(window >= SHORTEST_WINDOW && window <= LONGEST_WINDOW)) {
    const fix = `Give a number of seconds from ${SHORTEST_WINDOW} to ${LONGEST_WINDOW}.`;
    throw new QuorateError('The window is not a number of seconds that the doctor can watch for', fix);
  }
  return Session.with(options, async (session) => {
    const examination = await examine(session, calledAt, window * 1000);
    const status = statusOf(examination.cluster);
    const attention = status.needsAttention ? (status.findings[0]?.message ?? 'status exits 2') : undefined;
    const measured = [...examination.observations].flatMap(([host, { metrics }]) =>
      metrics.first && metrics.last ? [host] : [],
    );
    const findings = diagnose({ ...examination, attention });
    return { findings, clusterId: status.clusterId, measured: measured.sort(), window };
  });
}

/**
 * Each member is watched from the moment that its host has been surveyed, while discovery goes on. A dead host or a
 * frozen member can hold discovery up for longer than the window, so at the deadline the facts are taken as they stand.
 */
async function examine({ desired, fleet }: Session, calledAt: number, windowMs: number): Promise<Examination> {
  const observations = new Map<string, Observation>();
  const surveyed = new Set<string>();
  const work: Promise<unknown>[] = [];
  const finished = new AbortController();
  const until = (time: number): Promise<unknown> =>
    sleep(Math.max(0, time - performance.now()), undefined, { signal: finished.signal }).catch(() => {});
  let prefixes: Examination['prefixes'];
  let endsAt: number | undefined;
  let timeIsUp: (facts: Facts) => void;
  const deadline = new Promise<Facts>((resolve) => {
    timeIsUp = resolve;
  });

  // Time that this machine has taken from the look is given back, or its own load would be blamed on the members.
  const atStart = performance.eventLoopUtilization();
  const overtime = (): number =>
    Math.min(LONGEST_OVERTIME_MS, 2 * Math.max(0, performance.eventLoopUtilization(atStart).active - OWN_WORK_MS));
  const untilWithOvertime = async (time: number): Promise<void> => {
    while (!finished.signal.aborted && performance.now() < time + overtime()) await until(time + overtime() + 1);
  };

  const scan = async (facts: Facts, lastPageAt: number): Promise<void> => {
    await Promise.race([looking, until(performance.now() + Math.min(HEAD_START_MS, windowMs / 2))]);
    // A login, or a slow link, can take longer than that.
    while (facts.answers.length === 0 && !whole && !finished.signal.aborted)
      await until(performance.now() + LAST_PAGE_MS);
    const soFar = { cluster: interpret(desired, structuredClone(facts)), observations, cutShort: true };
    const end = AbortSignal.timeout(Math.max(0, Math.round(lastPageAt - performance.now())));
    prefixes = await scanIfLarge(fleet, soFar, end);
  };
  const onSurveyed = (sighting: Sighting): void => {
    const { facts, machine } = sighting;
    if (finished.signal.aborted) return;
    surveyed.add(machine.name);
    if (endsAt === undefined) {
      // A slow link, or a passphrase that had to be typed, still leaves half of the window.
      const now = performance.now();
      endsAt = Math.max(Math.min(now, calledAt + LOGIN_MS) + windowMs, now + windowMs / 2);
      void untilWithOvertime(endsAt + LAST_SAMPLE_MS).then(() => timeIsUp(facts));
      // Without sizes by prefix, the advice on a full database is only less exact.
      work.push(scan(facts, endsAt - LAST_PAGE_MS).catch(() => {}));
    }
    if (!machine.etcd) return;
    const { observation, done } = observe(fleet, sighting, machine.etcd, endsAt);
    observations.set(machine.name, observation);
    work.push(done);
  };

  let whole: Facts | undefined;
  const looking = discover(desired, fleet, [], undefined, onSurveyed).then((facts) => (whole = facts));
  const complete = looking.then((facts) => Promise.all(work).then(() => facts));
  // A look that outlasts the deadline may yet open connections, which would keep a library user's program from ending.
  void complete.catch(() => {}).then(() => fleet.close());
  const soFar = await Promise.race([complete, deadline]).finally(() => finished.abort());
  const facts = whole ?? withoutSilentHosts(soFar, surveyed, performance.now() - calledAt);
  return { cluster: interpret(desired, facts), observations, prefixes, cutShort: !whole };
}

function withoutSilentHosts(facts: Facts, surveyed: Set<string>, waitedMs: number): Facts {
  const hosts = facts.hosts.map((machine) => {
    const { name, knownAs } = machine;
    if (surveyed.has(name) || machine.unreachable) return machine;
    const message = `${name}: no answer over SSH in ${seconds(waitedMs)}`;
    const fix = `Check that ${name} is up, and not starved of CPU or memory. If its link is slow, give a longer --window.`;
    return { ...blankHost(name), knownAs, unreachable: { kind: 'network', message, fix } };
  });
  return structuredClone({ ...facts, hosts });
}
