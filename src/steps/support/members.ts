import { setTimeout as sleep } from 'node:timers/promises';
import { accessTo } from '../../model/cluster/access.js';
import { type Cluster, type MemberRow, type Row, voters } from '../../model/cluster/cluster.js';
import { isPending } from '../../model/cluster/data.js';
import { messageOf, QuorateError } from '../../model/errors.js';
import { type Member, present } from '../../model/facts/facts.js';
import { sameUrls } from '../../model/facts/urls.js';
import { has } from '../../model/releases/lookup.js';
import { EtcdError } from '../../remote/errors.js';
import type { Etcd } from '../../remote/etcd.js';
import type { Fleet } from '../../remote/fleet.js';
import { GiveUp, poll } from '../../remote/poll.js';
import type { Live } from '../step.js';

/** Covers etcd's five-second wait after a join or a restart, and an election. */
const CHANGE_MS = 20_000;
/** Asking before then would only load the members. A little under five seconds, as a start is noted late. */
const UNSEEN_MS = 4700;
/** Long enough for an election, or for a change to reach every member. */
const SETTLE_MS = 6000;
/** etcd's default election timeout. A request times out after five seconds and two of these. */
const ELECTION_MS = 1000;
/** What etcd says when it refuses a change only for the moment. */
const PASSING =
  /unhealthy cluster|in sync with leader|member not found|already exist|leader|timed out|not enough started/;

export const LOOK_AGAIN = 'Run `quorate status` to see what changed, then run the same command again.';

export function etcdOf(fleet: Fleet, cluster: Cluster, row: Row): Promise<Etcd> {
  return fleet.etcd(present(accessTo(cluster, row), `way to reach ${row.name}`));
}

/** A member that the plan adds has no ID in it, so its peer URLs stand in. */
export function findMember(members: Member[], wanted: Pick<Member, 'id' | 'peerUrls'>): Member | undefined {
  return members.find((member) =>
    isPending(wanted.id) ? sameUrls(member.peerUrls, wanted.peerUrls) : member.id === wanted.id,
  );
}

export interface Voter {
  row: MemberRow;
  etcd: Etcd;
  id: string;
  leads: boolean;
}

/** The voters that the model has up, as they answer now. */
export async function askVoters(fleet: Fleet, cluster: Cluster): Promise<Voter[]> {
  const ask = async (row: MemberRow): Promise<Voter[]> => {
    const etcd = await etcdOf(fleet, cluster, row);
    const { memberId, leaderId } = await etcd.status();
    return [{ row, etcd, id: memberId, leads: memberId === leaderId }];
  };
  const asked = voters(cluster)
    .filter((row) => row.up)
    .map((row) => ask(row).catch(() => []));
  return (await Promise.all(asked)).flat();
}

export async function leaderOf(fleet: Fleet, cluster: Cluster): Promise<Voter> {
  const leader = (await askVoters(fleet, cluster)).find((voter) => voter.leads);
  if (!leader) throw new EtcdError('unreachable', 'no member says that it is the leader', LOOK_AGAIN);
  return leader;
}

/** How the live cluster differs from the model. etcd's own guard is blind to a dead peer for a minute. */
export async function difference(fleet: Fleet, cluster: Cluster): Promise<string | undefined> {
  if (!cluster.quorum) return undefined;
  const check = async (row: Row): Promise<string | undefined> => {
    const etcd = await etcdOf(fleet, cluster, row);
    const { memberId, clusterId } = await etcd.status();
    const id = row.member?.id;
    if (!isPending(id) && memberId !== id) return `${row.name} answers as member ${memberId}, not ${id}`;
    if (!isPending(cluster.id) && clusterId !== cluster.id) return `${row.name} is in cluster ${clusterId}`;
    if (row.member?.learner) return undefined;
    await etcd.read();
    const shape = (members: Member[]): string =>
      members
        .map((member) => (member.learner ? 'learner' : 'voter'))
        .sort()
        .join();
    const members = await etcd.members();
    const same =
      shape(members) === shape(cluster.members) &&
      cluster.members.every((each) => isPending(each.id) || findMember(members, each));
    return same
      ? undefined
      : `the member list has changed: it is now ${members.map((each) => each.name || each.id).join(', ')}`;
  };
  const rows = cluster.rows.filter((row) => row.up);
  const complaints = await Promise.all(
    rows.map((row) => check(row).catch((error) => `${row.name} is down: ${messageOf(error)}`)),
  );
  return complaints.find(Boolean);
}

/**
 * In etcd 3.2 a read that was sent to a leader who then left holds up all later reads on that member, until it times out.
 * That release cannot move leadership either, so it happens whenever the leader is removed or restarted.
 */
function stalledReadMs(cluster: Cluster): number {
  if (has(cluster.version, 'reads-outlive-leader')) return 0;
  const timeouts = cluster.rows.map((row) => Number(row.machine?.etcd?.settings['election-timeout']) || ELECTION_MS);
  return 2 * Math.max(...timeouts, 0);
}

/** A step was checked against the model, so it is safe only while the cluster is as the model has it. */
export async function expectAsPlanned(fleet: Fleet, cluster: Cluster): Promise<void> {
  const changed = await poll(SETTLE_MS + stalledReadMs(cluster), () => difference(fleet, cluster));
  if (changed)
    throw new QuorateError(`Stopped before it, as the cluster is no longer as planned: ${changed}`, LOOK_AGAIN);
}

/** Sends a change to the leader until the list shows it. A reply proves nothing, and a lost one disproves nothing. */
export async function changeMembership(
  live: Live,
  what: string,
  done: (members: Member[]) => boolean,
  send: (etcd: Etcd, members: Member[]) => Promise<unknown>,
  expected: Cluster | null = live.before,
): Promise<void> {
  const complaint = await poll(CHANGE_MS, async () => {
    const { etcd } = await leaderOf(live.fleet, live.before);
    const members = await etcd.members();
    if (done(members)) return undefined;
    const changed = expected && (await difference(live.fleet, expected));
    if (changed) return changed;
    try {
      await send(etcd, members);
      return undefined;
    } catch (error) {
      if (!(error instanceof EtcdError)) throw error;
      if (error.kind === 'auth' || (error.kind === 'refused' && !PASSING.test(error.message)))
        throw new GiveUp(error.message);
      if (error.message.includes('unhealthy cluster')) {
        live.progress('waiting for etcd to see all voters for five seconds');
        await sleep(Math.max(0, live.lastStart.at + UNSEEN_MS - performance.now()));
      }
      return error.message;
    }
  });
  if (complaint) throw new QuorateError(`Could not ${what}: ${complaint}`, LOOK_AGAIN);
}

/** Moves leadership off a member that is about to go, which spares the clients an election. */
export async function handOver(live: Live, name: string): Promise<void> {
  if (!live.before.quorum || !has(live.before.version, 'move-leader')) return;
  const all = await askVoters(live.fleet, live.before);
  const leaving = all.find((voter) => voter.row.name === name && voter.leads);
  const rank = ({ row }: Voter): number => (row.host?.wanted ? 0 : 2) + (row.machine?.owed.etcd ? 1 : 0);
  const [heir] = all.filter((voter) => voter !== leaving).sort((a, b) => rank(a) - rank(b));
  // If this fails, the election that it was to avoid does the job.
  if (leaving && heir) await leaving.etcd.moveLeader(heir.id).catch(() => {});
}
