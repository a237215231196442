import type { Consistency } from '../discovery/hashes.js';
import { compareHashes, consistencyText } from '../discovery/hashes.js';
import { alarmsOf, type Cluster, databaseBytes } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { sameSet, size } from '../model/words.js';
import { makePlan } from '../planner/plan.js';
import type { Playbook } from '../planner/playbook.js';
import { isReadOnly } from '../planner/roles.js';
import { poll } from '../remote/poll.js';
import type { Session } from './session.js';

/** A member that was just started or mended may need a moment to rejoin. */
const SETTLE_MS = 8000;
/** From here on, a silent wait would look like a hang. */
const SLOW_TO_HASH = 100e6;

/** Discovers the cluster anew, over new handshakes, and fails if anything is left to plan. */
export async function lookAgain(
  session: Session,
  playbook: Playbook,
  start: Cluster,
  expected: Cluster,
): Promise<Cluster> {
  let cluster = start;
  // A restored cluster has another ID than the one that was pinned.
  if (expected.id !== start.id) {
    session.desired = { ...session.desired, vars: { ...session.desired.vars, etcd_cluster_id: undefined } };
  }
  const left = await poll(SETTLE_MS, async () => {
    cluster = await session.look(playbook);
    // An alarm, which a restored snapshot can bring along, comes before all else. The write that follows reports it.
    if (!isReadOnly(playbook) && alarmsOf(cluster).length > 0) return undefined;
    const { steps, findings } = makePlan(cluster, playbook, { again: true });
    const down = expected.rows.filter(({ up, name }) => up && !cluster.rows.some((row) => row.name === name && row.up));
    const lines = [
      ...findings
        .filter(({ severity }) => severity === 'blocker')
        .map(({ host, message }) => `${host ?? 'cluster'}: ${message}`),
      ...steps.map(({ host, summary, reason }) => `${host ?? 'cluster'}: ${summary} (${reason})`),
      ...down.map(({ name }) => `${name}: does not serve`),
    ];
    return lines.length > 0 ? lines.map((line) => `\n    ${line}`).join('') : undefined;
  });
  if (left)
    throw new QuorateError(
      `Every step has run, but a second look finds more to do:${left}`,
      'Run `quorate plan` to see it, and apply that.',
    );

  return cluster;
}

/** After a change of membership, compares the voters' key-value hashes, and fails if they differ. */
export async function compareIfChanged(
  { fleet }: Session,
  start: Cluster,
  end: Cluster,
  notice?: (text: string) => void,
): Promise<Consistency | undefined> {
  const ids = ({ members }: Cluster): string[] => members.map(({ id, learner }) => `${id} ${learner}`);
  if (sameSet(ids(start), ids(end))) return undefined;
  const bytes = databaseBytes(end);
  if (bytes > SLOW_TO_HASH) notice?.(`Comparing the members' key-value hashes, over ${size(bytes)}`);
  const consistency = await compareHashes(end, fleet);
  if (consistency.agree !== false) return consistency;
  throw new QuorateError(
    consistencyText(consistency),
    'Rebuild the member that differs: quorate apply replace -e member=HOST',
  );
}
