import type { Facts, HostFacts, StoredMembers } from '../model/facts/facts.js';
import { databaseOf, dataDirOf } from '../model/facts/settings.js';
import type { Survey } from '../platforms/survey.js';
import { MAX_DEPTH } from './bolt.js';
import { headSurvey, pagesSurvey, readerOf } from './bolt-pages.js';
import { appliedIndexOf, storedMembersOf } from './database.js';

/** A running etcd may write over a page just as it is fetched, which looks like damage until it is fetched again. */
const ATTEMPTS_WHILE_RUNNING = 3;

interface StoredState {
  stored?: StoredMembers;
  appliedIndex?: number;
}

/** Where a host's etcd has not answered, takes the member list and the applied index from the data that it holds. */
export async function readStoredState(survey: Survey | undefined, facts: Facts, site: HostFacts): Promise<void> {
  if (!survey || facts.answers.some((answer) => answer.host === site.name)) return;
  const ownDir = site.etcd && dataDirOf(site.etcd.settings);
  for (const [dir, disk] of Object.entries(site.disks)) {
    if (!disk.memberId || !disk.dbBytes || disk.content === 'blank' || disk.stored) continue;
    const path = databaseOf({ 'data-dir': dir });
    const running = dir === ownDir && site.etcd?.running;
    const { stored, appliedIndex } = await (running ? readWhileRunning(survey, path) : readRest(survey, path));
    disk.stored = stored;
    if (dir === ownDir || site.appliedIndex === undefined) site.appliedIndex = appliedIndex;
  }
}

async function readWhileRunning(survey: Survey, path: string): Promise<StoredState> {
  for (let attempt = 1; ; attempt++) {
    await survey.ask(headSurvey(path));
    const state = await readRest(survey, path);
    if (state.stored || attempt === ATTEMPTS_WHILE_RUNNING) return state;
  }
}

/** Goes on from the head of a database, with a round trip for each level of the buckets that have their own pages. */
async function readRest(survey: Survey, path: string): Promise<StoredState> {
  for (let trips = 0; ; trips++) {
    const db = readerOf(survey, path);
    const state = { stored: storedMembersOf(db), appliedIndex: appliedIndexOf(db) };
    if (db.missing.size === 0 || trips === MAX_DEPTH) return state;
    await survey.ask(pagesSurvey(path, [...db.missing]));
  }
}
