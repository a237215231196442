import { managedRows, rowOf } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { minorOf } from '../../model/facts/version.js';
import { awaitRaftSnapshot } from '../../steps/await-raft-snapshot.js';
import { editConfig } from '../../steps/edit-config.js';
import type { Draft } from '../draft.js';
import { clear, record } from '../intents.js';
import type { Procedure } from '../procedure.js';
import { writtenOn } from '../reconfigure/settings.js';
import { restartOne } from '../restart.js';

const SETTING = 'snapshot-count';
const AT_ONCE = '1';

/**
 * A start replays the log from the last raft snapshot, and etcd has no call that makes it write one. Its own guide
 * restarts the member with `snapshot-count=1`. The intent keeps the value to return to.
 */
export const raftSnapshot: Procedure<IntentOf<'raft-snapshot'>> = {
  kind: 'raft-snapshot',
  fields: () => ({ host: 'text', was: 'text' }),
  title: ({ host }) => `a raft snapshot on ${host}, with ${SETTING}=${AT_ONCE} for the time being`,
  doubt: ({ host }, cluster) =>
    cluster.facts.hosts.some(({ name, etcd }) => name === host && etcd) ? undefined : `${host} has no etcd`,
  finish: putBack,
  abandon: putBack,
};

/** The member still owes a restart afterwards, which the new release brings. */
export function takeRaftSnapshot(draft: Draft, host: string, version: string): void {
  const reason = `its log holds v2 requests, which etcd ${minorOf(version)} cannot replay`;
  const was = writtenOn(rowOf(draft.cluster, host))[SETTING] ?? '';
  const intent = { kind: 'raft-snapshot', host, was } as const;
  record(draft, intent, [host], reason);
  if (was !== AT_ONCE) draft.add(editConfig, { host, renames: {}, changes: { [SETTING]: AT_ONCE } }, reason);
  restartOne(draft, host, reason);
  draft.add(awaitRaftSnapshot, { host, version }, reason);
  putBack(draft, intent);
}

/** Comes before other work, lest a joiner copy the setting. */
export function putBackSnapshotCounts(draft: Draft): void {
  for (const intent of intents(draft.cluster, 'raft-snapshot')) putBack(draft, intent);
}

function putBack(draft: Draft, intent: IntentOf<'raft-snapshot'>): void {
  const { host, was } = intent;
  const reason = 'it was changed only for a raft snapshot';
  const row = managedRows(draft.cluster).find(({ name }) => name === host);
  if (row?.machine.etcd && writtenOn(row)[SETTING] === AT_ONCE && was !== AT_ONCE)
    draft.add(editConfig, { host, renames: {}, changes: { [SETTING]: was }, lasting: true }, reason);
  clear(draft, intent, reason);
}
