import type { Access } from '../model/cluster/access.js';
import { messageOf } from '../model/errors.js';
import type { Answer, Installation } from '../model/facts/facts.js';
import { EtcdError } from '../remote/errors.js';
import type { Fleet } from '../remote/fleet.js';

export type Reply = Answer | NonNullable<Installation['silence']>;

/** Asks one member about itself and its cluster. `host` is where it runs, if it is asked from there. */
export async function askEtcd(fleet: Fleet, access: Access, host: string | null): Promise<Reply> {
  try {
    const etcd = await fleet.etcd(access);
    const status = await etcd.status();
    const { clusterId, memberId, version, leaderId, raftTerm, raftIndex, revision, isLearner } = status;
    // Without a leader these would only time out, and a learner refuses them.
    const serving = leaderId !== undefined && !isLearner;
    const orNothing = (): undefined => undefined;
    const [read, alarms, denied] = await Promise.all([
      serving ? etcd.read().catch(orNothing) : undefined,
      serving ? etcd.alarms().catch(orNothing) : undefined,
      serving && etcd.hashKV(Number.MAX_SAFE_INTEGER).then(orNothing, (error) => kindOf(error) === 'auth'),
    ]);
    // After the read, the member has applied every change that came before it.
    const members = isLearner ? undefined : await etcd.members();
    const sizes = { dbBytes: status.dbSize, dbBytesInUse: status.dbSizeInUse || status.dbSize };
    return {
      host,
      clusterId,
      memberId,
      version,
      leaderId,
      raftTerm,
      raftIndex,
      revision,
      ...sizes,
      readable: read !== undefined,
      denied: denied || undefined,
      members: members?.sort((a, b) => (a.id < b.id ? -1 : 1)),
      alarms: alarms ?? [],
    };
  } catch (error) {
    return { kind: kindOf(error), message: messageOf(error) };
  }
}

function kindOf(error: unknown): string {
  return error instanceof EtcdError ? error.kind : 'unreachable';
}

export function isAnswer(reply: Reply): reply is Answer {
  return 'memberId' in reply;
}
