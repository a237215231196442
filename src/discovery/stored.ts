import { type BoltReader, MAX_DEPTH } from '../database/bolt.js';
import type { Facts, HostFacts, Member, StoredMembers } from '../model/facts/facts.js';
import { databaseOf, dataDirOf } from '../model/facts/settings.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import { headSurvey, pagesSurvey, readerOf } from './bolt-pages.js';
import { appliedIndexOf, memberBucketOf, raftKnows, storedMembersOf } from './database.js';

/** A running etcd may write over a page just as it is fetched, which looks like damage until it is fetched again. */
const ATTEMPTS_WHILE_RUNNING = 3;

/** Bounds the answer of a host whose keys happen to look like members. */
const MOST_MEMBERS_EVER = 10_000;

interface StoredState {
  stored?: StoredMembers;
  appliedIndex?: number;
  checkedByRaft: boolean;
}

/** Where a host's etcd has not answered, takes the member list and the applied index from the data that it holds. */
export async function readStoredState(survey: Survey | undefined, facts: Facts, machine: HostFacts): Promise<void> {
  if (!survey || facts.answers.some((answer) => answer.host === machine.name)) return;
  const ownDir = machine.etcd && dataDirOf(machine.etcd.settings);
  for (const [dir, disk] of Object.entries(machine.disks)) {
    if (!disk.memberId || !disk.dbBytes || disk.content === 'blank' || disk.stored) continue;
    const path = databaseOf({ 'data-dir': dir });
    const running = dir === ownDir && machine.etcd?.running;
    const { stored, appliedIndex, checkedByRaft } = await (running
      ? readWhileRunning(survey, path, stateOf, (state) => state.stored !== undefined)
      : readRest(survey, path, stateOf));
    const walDir = disk.walDir ?? `${dir}/member/wal`;
    const doubtful = stored !== undefined && !checkedByRaft && stored.members.length > 1;
    disk.stored = doubtful ? await withoutPredecessors(survey, stored, dir, walDir) : stored;
    if (dir === ownDir || machine.appliedIndex === undefined) machine.appliedIndex = appliedIndex;
  }
}

/** The members in the database of an etcd that runs. */
export function readMemberBucket(survey: Survey, path: string): Promise<Member[] | undefined> {
  return readWhileRunning(survey, path, memberBucketOf, (members) => members !== undefined);
}

function stateOf(db: BoltReader): StoredState {
  const stored = storedMembersOf(db);
  return { stored, appliedIndex: appliedIndexOf(db), checkedByRaft: !!stored && raftKnows(db, stored) };
}

async function readWhileRunning<T>(
  survey: Survey,
  path: string,
  read: (db: BoltReader) => T,
  isWhole: (found: T) => boolean,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    await survey.ask(headSurvey(path));
    const found = await readRest(survey, path, read);
    if (isWhole(found) || attempt === ATTEMPTS_WHILE_RUNNING) return found;
  }
}

/** Goes on from the head of a database, with a round trip for each level of the buckets that have their own pages. */
async function readRest<T>(survey: Survey, path: string, read: (db: BoltReader) => T): Promise<T> {
  for (let trips = 0; ; trips++) {
    const db = readerOf(survey, path);
    const found = read(db);
    if (db.missing.size === 0 || trips === MAX_DEPTH) return found;
    await survey.ask(pagesSurvey(path, [...db.missing]));
  }
}

/**
 * Before 3.5, a restored database keeps the members of the snapshot's cluster for ever, beside its own. Its own are
 * those that the log or its last raft snapshot names: by the path of their v2 entry, or in the change that added them.
 */
async function withoutPredecessors(
  survey: Survey,
  stored: StoredMembers,
  dir: string,
  walDir: string,
): Promise<StoredMembers> {
  await survey.ask(sh`say logged ${dir}
cat -- ${dir}/member/snap/*.snap ${walDir}/*.wal | LC_ALL=C tr -sc '[:graph:]' '\\n' |
  LC_ALL=C grep -oE '/0/members/[0-9a-f]+|"id":[0-9]+,"peerURLs"' | sort -u | head -n ${MOST_MEMBERS_EVER}`);
  const logged = [...survey.text('logged', dir).matchAll(/members\/(\w+)|"id":(\d+)/g)].map(
    ([, hex, decimal = 0]) => hex ?? BigInt(decimal).toString(16),
  );
  // What follows an ID in the log may look like more of its digits.
  const members = stored.members.filter(({ id }) => logged.some((each) => each.startsWith(id)));
  return members.length > 0 ? { ...stored, members } : stored;
}
