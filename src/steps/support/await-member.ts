import { type Cluster, databaseBytes, type Row } from '../../model/cluster/cluster.js';
import { isPending } from '../../model/cluster/data.js';
import { messageOf } from '../../model/errors.js';
import type { Installation } from '../../model/facts/facts.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { size } from '../../model/words.js';
import { memberPlatform } from '../../platforms/index.js';
import { logTail } from '../../platforms/mask.js';
import { seconds } from '../../remote/deadline.js';
import { GiveUp, poll } from '../../remote/poll.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';
import type { Live } from '../step.js';
import { etcdOf, leaderOf } from './members.js';

export const NEVER_STARTED = 'it never started';

const LOOK_MS = 1000;
/** Looks in a row at which the process is gone. A service manager may be about to start it again. */
const GONE = 3;

const START_SECONDS = 60;
/** Before it starts a changed pod, the kubelet may wait twice for half a minute on an API server that needs this very etcd. */
const POD_START_SECONDS = 180;

export function startTimeoutMs(cluster: Cluster, etcd?: Installation): number {
  const byDefault = etcd?.platform === 'static-pod' ? POD_START_SECONDS : START_SECONDS;
  return (cluster.desired.vars.etcd_start_timeout ?? byDefault) * 1000;
}

/**
 * Waits until a started member serves, or as a learner has caught up, and otherwise says why not.
 * The deadline starts anew for as long as its data grows, or it applies entries.
 */
export async function awaitMember(
  live: Live,
  cluster: Cluster,
  row: Row,
  shell: Shell,
  etcd: Installation,
): Promise<string | undefined> {
  live.lastStart.at = performance.now();
  let target: number | undefined;
  let [applied, grewAt] = [0, Date.now()];
  const lag = async (): Promise<string | undefined> => {
    const client = await etcdOf(live.fleet, cluster, row);
    const status = await client.status(LOOK_MS);
    if (!isPending(cluster.id) && status.clusterId !== cluster.id)
      throw new GiveUp(`it started in cluster ${status.clusterId}`);
    if (!status.isLearner) return client.read().then(() => undefined);
    if (status.raftAppliedIndex > applied) [applied, grewAt] = [status.raftAppliedIndex, Date.now()];
    target ??= (await (await leaderOf(live.fleet, live.before)).etcd.status()).raftIndex;
    return status.raftAppliedIndex >= target
      ? undefined
      : `it has applied ${status.raftAppliedIndex} of ${target} entries`;
  };

  // The WAL's files are allocated at 64 MB before anything is in them, so only `snap` shows how much has arrived.
  const member = `${dataDirOf(etcd.settings)}/member`;
  const look = `${sh`du -sk ${member} 2>/dev/null && du -sk ${member}/snap 2>/dev/null`}\n${memberPlatform(etcd).alive(etcd)}`;
  // A member that follows the leader and serves nobody grows with every write, and would be waited for without end.
  const served = live.before.rows.some(({ name, up }) => name === row.name && up);
  const mostToFetch = served ? 2 * databaseBytes(live.before) : Number.POSITIVE_INFINITY;
  let [lookedAt, bytes, gone] = [Date.now(), 0, 0];
  return poll(Number.POSITIVE_INFINITY, async () => {
    const complaint = await lag().catch((error) =>
      error instanceof GiveUp ? Promise.reject(error) : messageOf(error),
    );
    if (!complaint || Date.now() - lookedAt < LOOK_MS) return complaint;
    const seen = await shell
      .run(look, { reuseShell: true })
      .catch((error) => Promise.reject(new GiveUp(messageOf(error))));
    lookedAt = Date.now();
    gone = seen.code === 0 ? 0 : gone + 1;
    if (gone >= GONE) throw new GiveUp(`${NEVER_STARTED}: the process exits`);
    const [now = 0, database = 0] = [...seen.stdout.toString().matchAll(/^(\d+)\t/gm)].map(
      ([, kB]) => Number(kB) * 1024,
    );
    if (now > bytes && database <= mostToFetch) grewAt = lookedAt;
    bytes = Math.max(bytes, now);
    if (lookedAt - grewAt > startTimeoutMs(cluster, etcd)) {
      const how = bytes > 0 ? 'it runs, but made no progress' : `${NEVER_STARTED}: it wrote no data`;
      throw new GiveUp(`${how} in ${seconds(startTimeoutMs(cluster, etcd))} (etcd_start_timeout): ${complaint}`);
    }
    live.progress(bytes > 0 && gone === 0 ? catchingUp(database, databaseBytes(live.before)) : 'not started yet');
    return complaint;
  });
}

/** `whole` is the size of the other members' databases, or 0 if there are none. */
function catchingUp(bytes: number, whole: number): string {
  return `running, still catching up: its database has ${size(bytes)}${whole > bytes ? ` of about ${size(whole)}` : ''}`;
}

/** The end of a service's own log, ready to follow an error. */
export async function logOf(shell: Shell, script: string): Promise<string> {
  const log = await shell.run(script).then(
    ({ stdout }) => logTail(stdout.toString()),
    () => '',
  );
  return log && `\nIts log ends:\n${log.replace(/^/gm, '    ')}`;
}

/** What to do about a member that did not come up, going by its log. */
export function adviceAfterFailedStart(host: string, log: string): string {
  // raft panics with these words when the leader knows the member to have entries that its disk lacks.
  return /tocommit\(\d+\) is out of range/.test(log)
    ? `Its disk is older than what the cluster remembers of it, so give it new data: quorate apply replace -e member=${host}`
    : `Mend the cause on ${host}, then run again.`;
}
