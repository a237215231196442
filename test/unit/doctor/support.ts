import { diagnose } from '../../../src/doctor/index.js';
import { parseMetrics } from '../../../src/doctor/measure/metrics.js';
import { interpret } from '../../../src/model/cluster/cluster.js';
import { ipOf, type Spec, world } from '../../support/world.js';
import { DATA_DIR } from '../../support/world-parts.js';

export const metricsOf = (values: Record<string, number>) =>
  parseMetrics(
    Object.entries(values)
      .map(([name, value]) => `etcd_${name} ${value}`)
      .join('\n'),
  );

/** What a sound member shows in five seconds, in which it syncs 100 times. etcd-1 leads. */
function soundObservation(name: string, others: string[]) {
  const metrics = (syncs: number) =>
    metricsOf({
      disk_wal_fsync_duration_seconds_count: syncs,
      disk_wal_fsync_duration_seconds_sum: syncs * 0.002,
      server_proposals_committed_total: syncs,
      server_has_leader: 1,
    });
  const host = (windows: number) => ({
    clock: { leastMs: -5, mostMs: 5 },
    disks: [{ path: DATA_DIR, freeBytes: 8e10, freeInodes: 1e6 }],
    counters: { cpuTicks: windows * 1000, idleTicks: windows * 800, stolenTicks: 0 },
    connections: others.map((other) => ({
      id: other,
      peer: ipOf(other),
      segments: windows * ([name, other].includes('etcd-1') ? 100 : 5),
      resent: 0,
      roundTripMs: 1,
    })),
  });
  return {
    metrics: { first: metrics(1000), last: metrics(1100) },
    host: { first: host(1), last: host(2) },
    stalls: { watchedMs: 5000, stalledMs: 0, longestMs: 0 },
    pauses: { process: 0, host: 0 },
    log: { termsWon: [], termsHandedOver: [], slowSyncs: 0 },
    failures: {},
  };
}

/** The findings for a sound cluster that `change` has done something to. `on(host)` is what was observed there. */
export function findingsFor(change = (_) => {}, spec: Spec = {}) {
  const { desired, facts } = world({ version: '3.6.18', ...spec });
  const names = facts.hosts.filter(({ etcd }) => etcd?.running).map(({ name }) => name);
  const others = (name: string) => names.filter((other) => other !== name);
  const observations = new Map(names.map((name) => [name, soundObservation(name, others(name))]));
  const examination = { observations, cutShort: false };
  const on = (host: string) => observations.get(host);
  const setMetrics = (host: string, values: Record<string, number>, when = 'last') => {
    for (const [name, series] of metricsOf(values)) on(host).metrics[when].set(name, series);
  };
  const etcdOn = (host: string) => facts.hosts.find(({ name }) => name === host).etcd;
  change({ on, setMetrics, etcdOn, facts, desired, examination, names });
  return diagnose({ ...examination, cluster: interpret(desired, facts) });
}

export const brief = (findings) =>
  findings.map(({ severity, code, host }) => `${severity} ${code} ${host ?? ''}`.trim());
