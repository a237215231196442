import type { Access } from '../model/cluster/access.js';
import { messageOf } from '../model/errors.js';
import type { Answer, Installation } from '../model/facts/facts.js';
import { has } from '../model/releases/lookup.js';
import { EtcdError, LoginError } from '../remote/errors.js';
import type { Etcd } from '../remote/etcd.js';
import type { Fleet } from '../remote/fleet.js';

export type Reply = Answer | NonNullable<Installation['silence']>;

/** Asks one member about itself and its cluster. `host` is where it runs, if it is asked from there. */
export async function askEtcd(fleet: Fleet, access: Access, host: string | null): Promise<Reply> {
  try {
    const etcd = await fleet.etcd(access);
    const status = await etcd.status();
    const { clusterId, memberId, version, leaderId, raftTerm, raftIndex, revision, isLearner } = status;
    // Without a leader these would only time out, and a learner refuses them.
    const serving = (status.hasLeader ?? leaderId !== undefined) && !isLearner;
    const [read, alarms, rights] = await Promise.all([
      serving ? etcd.read().catch(() => undefined) : undefined,
      serving ? etcd.alarms().catch((error) => (kindOf(error) === 'auth' ? 'refused' : [])) : [],
      isLearner ? {} : rightsTo(rootOnlyCall(etcd, version, serving)),
    ]);
    // After the read, the member has applied every change that came before it.
    const members = isLearner ? undefined : await etcd.members();
    const sizes = { dbBytes: status.dbSize, dbBytesInUse: status.dbSizeInUse || status.dbSize };
    return {
      host,
      clusterId,
      memberId,
      version,
      downgradeTo: status.downgradeTo,
      leaderId,
      raftTerm,
      raftIndex,
      revision,
      ...sizes,
      readable: read !== undefined,
      ...rights,
      anonymous: alarms === 'refused' || undefined,
      members: members?.sort((a, b) => (a.id < b.id ? -1 : 1)),
      alarms: alarms === 'refused' ? [] : alarms,
    };
  } catch (error) {
    return { kind: kindOf(error), message: messageOf(error) };
  }
}

/** Only root may ask for a hash, and one of a revision that is yet to come costs the member nothing. */
function rootOnlyCall(etcd: Etcd, version: string, serving: boolean): Promise<unknown> {
  // 3.2 has no such hash. A count of all keys is dearer, so it is kept for when a snapshot may have to come from the disk.
  return serving || has(version, 'hash-keys') ? etcd.hashKV(Number.MAX_SAFE_INTEGER) : etcd.countKeys();
}

async function rightsTo(call: Promise<unknown>): Promise<Pick<Answer, 'denied' | 'login'>> {
  const error = await call.catch((refusal: unknown) => refusal);
  const denied = kindOf(error) === 'auth' || undefined;
  if (!(error instanceof LoginError)) return { denied };
  return { denied, login: denied ? 'refused' : 'impossible' };
}

function kindOf(error: unknown): string {
  return error instanceof EtcdError ? error.kind : 'unreachable';
}

export function isAnswer(reply: Reply): reply is Answer {
  return 'memberId' in reply;
}
