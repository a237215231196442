import type { BoltReader, Entries } from '../database/bolt.js';
import type { Disk, Member, StoredMembers } from '../model/facts/facts.js';

// What etcd keeps in the buckets of its database.

/** A database that has never held a key stays within this many pages. */
const UNUSED_DATABASE_PAGES = 16;
const MEMBER_ID = /^[1-9a-f][0-9a-f]{0,15}$/;
const INDEX_BYTES = 8;

/** Whether a database has no keys, and no members either. What cannot be read counts as data. */
export function contentOf(db: BoltReader): Disk['content'] {
  if (db.rootPage === undefined || db.rootPage >= UNUSED_DATABASE_PAGES || !db.isEmpty('key')) return undefined;
  return db.isEmpty('members') ? 'blank' : 'empty';
}

/** Before 3.5, etcd records this only with a change to a key, so later changes of the members do not count. */
export function appliedIndexOf(db: BoltReader): number | undefined {
  const index = db.entries('meta')?.get('consistent_index');
  return index?.length === INDEX_BYTES ? Number(index.readBigUInt64BE()) : undefined;
}

/**
 * The whole list or none, as a list that lacks a voter would understate the quorum. etcd 3.5.1 to 3.5.19 keep each
 * member as it was added, so there a name or client URLs may be absent, and a peer URL may have been changed since.
 */
export function storedMembersOf(db: BoltReader): StoredMembers | undefined {
  const [listed, gone, meta] = ['members', 'members_removed', 'meta'].map((bucket) => db.entries(bucket));
  if (!listed || !gone || !meta || listed.size === 0) return undefined;
  const raft = raftConfigurationIn(meta);
  const members: Member[] = [];
  for (const [id, json] of listed) {
    const member = memberIn(json);
    if (member?.id !== id) return undefined;
    // etcd 3.5.1 to 3.5.19 leave a promoted member marked as a learner. Before 3.5, the mark is all there is.
    members.push(meta.has('confState') ? { ...member, learner: raft?.learners.includes(id) ?? false } : member);
  }
  if (raft?.voters.some((id) => !listed.has(id))) return undefined;
  const removed = [...gone.keys()];
  return removed.every((id) => MEMBER_ID.test(id)) ? { members, removed } : undefined;
}

/** The bucket `members` just as it is, which is what etcd goes by from 3.6 on. */
export function memberBucketOf(db: BoltReader): Member[] | undefined {
  const members = [...(db.entries('members')?.values() ?? [])].map(memberIn);
  return members.length > 0 && members.every((member) => member !== undefined) ? members : undefined;
}

/** Whether raft's configuration bears out every member in the list. Before 3.5 the database does not have it. */
export function raftKnows(db: BoltReader, { members }: StoredMembers): boolean {
  const meta = db.entries('meta');
  const raft = meta && raftConfigurationIn(meta);
  return members.every(({ id }) => raft?.voters.includes(id) || raft?.learners.includes(id));
}

function memberIn(json: Buffer): Member | undefined {
  const { id, name = '', peerURLs, clientURLs, isLearner } = objectIn(json) ?? {};
  const peerUrls = stringsOf(peerURLs);
  const clientUrls = stringsOf(clientURLs);
  if (typeof id !== 'string' || typeof name !== 'string' || !peerUrls?.length || !clientUrls) return undefined;
  return { id, name, peerUrls, clientUrls, learner: isLearner === true };
}

/** Who votes according to raft, which etcd records from 3.5 on. */
function raftConfigurationIn(meta: Entries): { voters: string[]; learners: string[] } | undefined {
  const json = meta.get('confState');
  const state = json && objectIn(json);
  const voters = stringsOf(state?.voters);
  const learners = stringsOf(state?.learners);
  return state && voters && learners ? { voters, learners } : undefined;
}

/** The only numbers in these objects are 64-bit IDs, which JSON.parse would round. Each becomes a hex string. */
function objectIn(json: Buffer): Record<string, unknown> | undefined {
  const exact = json
    .toString()
    .replace(/"(?:[^"\\]|\\.)*"?|(\d{1,20})/gs, (text, id?: string) => (id ? `"${BigInt(id).toString(16)}"` : text));
  try {
    const value = JSON.parse(exact);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Go leaves out an empty list, or writes it as null. */
function stringsOf(value: unknown): string[] | undefined {
  const list = value ?? [];
  return Array.isArray(list) && list.every((item) => typeof item === 'string') ? list : undefined;
}
