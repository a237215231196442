import { setTimeout as sleep } from 'node:timers/promises';
import { localAccess } from '../../model/cluster/access.js';
import { messageOf } from '../../model/errors.js';
import type { Facts, HostFacts, Installation } from '../../model/facts/facts.js';
import { walDirOf } from '../../model/facts/paths.js';
import { dataDirOf, initialMembers, peerUrlsOf, urlsOf } from '../../model/facts/settings.js';
import { parseUrl } from '../../model/facts/urls.js';
import { unique } from '../../model/words.js';
import { etcdProcesses } from '../../platforms/processes.js';
import type { Survey } from '../../platforms/survey.js';
import type { Fleet } from '../../remote/fleet.js';
import { askPort, type Port } from '../../remote/without-login.js';
import { type HostSample, type Subject, sampleHost } from './host.js';
import { type LogSigns, readLog } from './log.js';
import { type Metrics, parseMetrics, type Samples } from './metrics.js';
import { type Pauses, type Stalls, timeStalls, watchPauses } from './pauses.js';

/** What was measured on one member's host. It is filled in as answers arrive, so it is of use whenever time runs out. */
export interface Observation {
  metrics: Samples<Metrics>;
  host: Samples<HostSample>;
  stalls?: Stalls;
  pauses?: Pauses;
  log?: LogSigns;
  /** Why something could not be measured, by what it was. */
  failures: Record<string, string>;
}

export interface Sighting {
  facts: Facts;
  machine: HostFacts;
  /** What discovery has read from the host. */
  survey: Survey;
}

/** How long after the window's end a sample is still taken, if the doctor is still waiting by then. */
const LATE_SAMPLE_MS = 5000;
/** The loop on the host has to start, and its last turn to end, within the window. */
const LOOP_MARGIN_MS = 250;
const LEAST_LOG_MS = 500;

/** Watches a member until `endsAt`, by `performance.now()`. `done` never rejects. */
export function observe(
  fleet: Fleet,
  { facts, machine, survey }: Sighting,
  etcd: Installation,
  endsAt: number,
): { observation: Observation; done: Promise<unknown> } {
  const observation: Observation = { metrics: {}, host: {}, failures: {} };
  const left = (): number => Math.max(0, Math.round(endsAt - performance.now()));
  const attempt = (what: string, work: () => Promise<unknown>): Promise<unknown> =>
    work().catch((error) => (observation.failures[what] ??= messageOf(error)));
  const subject = subjectOf(etcd, survey);
  const port = metricsPort(fleet, facts, machine);

  const done = attempt('host', async () => {
    const shell = await fleet.shell(machine.name);
    const sampleItsHost = (when: 'first' | 'last'): Promise<unknown> =>
      attempt('host', async () => (observation.host[when] = await sampleHost(shell, subject)));
    const sampleMetrics = (when: 'first' | 'last'): Promise<unknown> =>
      attempt('metrics', async () => {
        const { body } = await askPort(shell, port, '/metrics', left() + LATE_SAMPLE_MS);
        observation.metrics[when] = parseMetrics(body);
      });
    if (!etcd.running) return sampleItsHost('first');

    const firstMetrics = sampleMetrics('first');
    await sampleItsHost('first');
    await Promise.all([
      firstMetrics,
      attempt('log', async () => {
        observation.log = await readLog(shell, machine, etcd, Math.max(left(), LEAST_LOG_MS));
      }),
      attempt('metrics', async () => (observation.stalls = await timeStalls(shell, port, AbortSignal.timeout(left())))),
      attempt('host', async () => {
        observation.pauses = await watchPauses(shell, subject.pid, Math.max(0, left() - LOOP_MARGIN_MS));
      }),
      sleep(left()).then(() => Promise.all([sampleMetrics('last'), sampleItsHost('last')])),
    ]);
  });
  return { observation, done };
}

function metricsPort(fleet: Fleet, facts: Facts, machine: HostFacts): Port {
  const access = localAccess(facts, machine);
  const url = access.withoutLogin?.metricsUrl ?? access.url;
  return { url, credentials: () => fleet.credentials({ ...access, url }) };
}

function subjectOf(etcd: Installation, survey: Survey): Subject {
  const settings = etcd.liveSettings ?? etcd.settings;
  const processes = etcd.running ? etcdProcesses(survey) : [];
  const process =
    processes.find(({ unit }) => unit === etcd.service) ?? (processes.length === 1 ? processes[0] : undefined);
  const peerUrls = [
    ...urlsOf(settings, 'listen-peer-urls'),
    ...peerUrlsOf(settings),
    ...initialMembers(settings).map(({ url }) => url),
  ];
  return {
    pid: process?.pid,
    directories: unique([dataDirOf(settings), walDirOf(settings)]),
    // The host does not see the connections of a container that has a network of its own.
    peerPorts: etcd.uneditable?.ownNetwork ? [] : unique(peerUrls.map((url) => parseUrl(url).port)),
  };
}
