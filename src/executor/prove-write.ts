import { alarmFindings } from '../model/checks/alarms.js';
import { quorumFindings } from '../model/checks/health.js';
import { anonymousFindings, mayAdminister } from '../model/checks/login.js';
import type { Cluster } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import type { Playbook } from '../planner/playbook.js';
import { isReadOnly } from '../planner/roles.js';
import { poll } from '../remote/poll.js';
import { databaseOverQuota } from '../steps/disarm-alarm.js';
import { leaderOf } from '../steps/support/members.js';
import type { Session } from './session.js';

/** Covers an election after the last step. */
const WRITE_MS = 8000;

/**
 * Members can all answer reads while every write fails. So an apply ends by committing one: a lease that is granted and
 * revoked, which leaves no key. False where there is nothing to prove: after a backup, or with no cluster at all.
 */
export async function proveWrite(
  { fleet }: Session,
  playbook: Playbook,
  start: Cluster,
  end: Cluster,
): Promise<boolean> {
  if (isReadOnly(playbook) || end.members.length === 0) return false;
  const done = start === end ? 'There was nothing to do' : 'Every step has run';
  const failure = (cause: string, fix: string): QuorateError =>
    new QuorateError(`${done}, but the cluster takes no writes: ${cause}`, fix);
  const [known] = [...quorumFindings(end), ...alarmFindings(end)];
  if (known) throw failure(known.message, known.fix);
  // Without quorum no login could be tried, so a plan that brought it back may only now meet the refusal.
  const [refused] = anonymousFindings(end);
  if (refused) throw new QuorateError(`${done}, but quorate cannot try a write: ${refused.message}`, refused.fix);

  const complaint = await poll(WRITE_MS, async () => {
    await (await leaderOf(fleet, end)).etcd.commitWrite();
    return undefined;
  });
  // The write itself may be what raises an alarm.
  const alarms = await leaderOf(fleet, end)
    .then(({ etcd }) => etcd.alarms())
    .catch(() => []);
  const [raised] = alarmFindings({ ...end, answers: end.answers.map((answer) => ({ ...answer, alarms })) });
  if (raised) throw failure(raised.message, raised.fix);
  if (complaint) throw failure(complaint, mayAdminister(end)[0]?.fix ?? 'Run `quorate status` to see why.');
  // A member that is over its quota raises NOSPACE a moment after the write that it could not store.
  const overQuota = end.facts.controller ? undefined : await databaseOverQuota(fleet, end);
  if (overQuota) throw failure(overQuota, 'Shrink the databases: quorate apply defrag');
  return true;
}
