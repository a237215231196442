import { setTimeout as sleep } from 'node:timers/promises';
import { accessTo } from '../model/cluster/access.js';
import type { Cluster, Row } from '../model/cluster/cluster.js';
import { delaysOf, GRACE_MS, type Pace, type Paces, paceOf, type Sample, type Watch } from '../model/cluster/pace.js';
import type { Fleet } from '../remote/fleet.js';
import { etcdOf } from '../steps/support/members.js';

const INTERVAL_MS = 40;
/** Long enough for a member that is stuck to fall behind for most of it. */
const SHORTEST_MS = 2.5 * GRACE_MS;
const LONGEST_MS = 4000;
/** A member is watched for this many times its longest delay, so that a single one does not fill half of the time. */
const TIMES_ITS_DELAY = 3;

/** Asks the members for their raft indexes over and over for a moment, to see how each keeps up. */
export async function measurePace(cluster: Cluster, fleet: Fleet): Promise<Paces> {
  // A call through a controller says nothing of the member's own pace. Nor does one that is answered from the metrics
  // for lack of a login, which is known by its having no raft term.
  const rows = cluster.facts.controller?.hostless ? [] : cluster.rows.filter(({ answer }) => answer?.raftTerm);
  const watches = new Map<Row, Watch>(rows.map((row) => [row, { samples: [] }]));
  const began = performance.now();
  let until = began + SHORTEST_MS;
  /** When each question that is still open was asked. */
  const open = new Map<Row, number>();
  const counted = (watch: Watch): Watch => ({
    ...watch,
    samples: watch.samples.filter(({ askedAt }) => askedAt < until),
  });

  const follow = async ([row, watch]: [Row, Watch]): Promise<void> => {
    timeTheWay(fleet, cluster, row, watch).catch(() => {});
    // The others go on while one is waited for, as they show what it is missing meanwhile.
    while (Math.min(performance.now(), ...open.values()) < until) {
      open.set(row, performance.now());
      const sample = await sampleOf(fleet, cluster, row);
      open.delete(row);
      watch.samples.push(sample);
      const longestDelay = Math.max(0, ...delaysOf(counted(watch)));
      until = Math.max(until, began + Math.min(LONGEST_MS, TIMES_ITS_DELAY * longestDelay));
      await sleep(Math.max(0, sample.askedAt + INTERVAL_MS - performance.now()));
    }
  };
  await Promise.all([...watches].map(follow));

  // What discovery saw committed counts from the first sample on, in case a busy machine manages only a few.
  const earlier = rows.map(({ answer }): Sample => {
    const [at, committed] = [began - GRACE_MS, answer?.raftIndex ?? 0];
    return { askedAt: at, answeredAt: at, indexes: { committed, applied: committed } };
  });
  const all = [...earlier, ...[...watches.values()].flatMap(({ samples }) => samples)];
  const paces = new Map<string, Pace>();
  for (const [{ answer }, watch] of watches) {
    const pace = paceOf(counted(watch), all);
    if (answer && pace) paces.set(answer.memberId, pace);
  }
  return paces;
}

/** A member that is paused nearly all the time may give no quick answer at all. Its host's shell still does. */
async function timeTheWay(fleet: Fleet, cluster: Cluster, row: Row, watch: Watch): Promise<void> {
  const via = accessTo(cluster, row)?.via;
  // From another host, the way is longer by an unknown amount.
  if (via !== row.name) return;
  const shell = await fleet.shell(via);
  const began = performance.now();
  await shell.run('true', { reuseShell: true });
  // A call to etcd may take a second trip, as for the settings of HTTP/2.
  watch.wayMs = 2 * (performance.now() - began);
}

async function sampleOf(fleet: Fleet, cluster: Cluster, row: Row): Promise<Sample> {
  const askedAt = performance.now();
  const ask = async (): Promise<Sample['indexes']> => {
    const { raftIndex, raftAppliedIndex } = await (await etcdOf(fleet, cluster, row)).status();
    // Before 3.4 there is only the one index.
    return { committed: raftIndex, applied: raftAppliedIndex || raftIndex };
  };
  const indexes = await ask().catch(() => undefined);
  return { askedAt, answeredAt: performance.now(), indexes };
}
