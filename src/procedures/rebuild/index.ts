import { verdictsThatStop } from '../../model/checks/verdicts.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { hostRows } from '../../model/cluster/cluster.js';
import { dataOf } from '../../model/cluster/data.js';
import type { Advice } from '../../model/facts/facts.js';
import { hostFacts, present } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { withoutStamp } from '../../model/facts/intent.js';
import { clientDaemons } from '../../model/tls/daemons.js';
import { forceNewCluster } from '../../steps/force-new-cluster.js';
import { foundCluster } from '../../steps/found-cluster.js';
import { installRestoredData } from '../../steps/install-restored-data.js';
import { snapshotDirOf } from '../../steps/save-snapshot.js';
import { repairUnderASigningCa } from '../ca-change/index.js';
import { dropOutgoingCa } from '../ca-change/untrust.js';
import { configureClients, restartAClient } from '../clients.js';
import type { Draft } from '../draft.js';
import { everywhere } from '../draft.js';
import { clear, record } from '../intents.js';
import { joinHosts } from '../join/join.js';
import { inPhase, PHASES } from '../phases.js';
import type { FieldType, Procedure } from '../procedure.js';
import { editAsDeclared } from '../reconfigure/settings.js';
import { ensureSnapshot } from '../snapshot.js';
import { objectionsToBootstrap } from './bootstrap.js';
import { fenceAll, notOursToFence, undoFence } from './fence.js';
import { prepareToForce } from './recover-quorum.js';
import { rehearseRebuild } from './rehearse.js';
import { BEFORE_RESTORE } from './restore.js';
import { risksOfRebuild } from './risks.js';
import { discardUnpackedOf, howToGoOn, rebuildUnderWay, recordRebuild, titleOf } from './state.js';

const FENCE = 'an old member must not serve beside the new cluster';

/** A bootstrap, a restore or a recovery of quorum: one host, the seed, gets a cluster of one, and the others join it. */
export const rebuild: Procedure<IntentOf<'rebuild'>> = {
  kind: 'rebuild',
  title: titleOf,
  risks: risksOfRebuild,
  advice: (intent, cluster) => (cluster.rebuild?.seeded ? undefined : howToGoOn(intent)),
  doubt: (_, cluster) => (rebuildUnderWay(cluster) ? undefined : 'the members have moved on without it'),

  fields({ job }): Record<string, FieldType> {
    if (job === 'bootstrap') return { host: 'text' };
    if (job === 'recover-quorum') return { host: 'text', forced: 'boolean', peerUrls: 'texts' };
    // A job that is none of the three fails here, as it is no boolean.
    if (job !== 'restore') return { job: 'boolean' };
    return { host: 'text', was: 'text or null', snapshot: 'text', bumped: 'boolean' };
  },

  finish(draft) {
    seedNewCluster(draft);
    if (!draft.cluster.rebuild?.seeded || draft.report(...verdictsThatStop(draft.cluster))) return;
    const scope = everywhere(draft.cluster);
    repairUnderASigningCa(draft, scope);
    joinHosts(draft, scope, true);
    configureClients(inPhase(draft, PHASES.clients), scope);
    dropOutgoingCa(inPhase(draft, PHASES.untrust));
    closeRebuild(draft);
  },

  noWayBack: objectionToAbandon,

  abandon(draft, intent) {
    const reason = `the ${intent.job} is called off`;
    // The intent goes first: without it, no later run can take up the work again.
    clear(draft, intent, reason);
    discardUnpackedOf(draft, intent);
    undoFence(draft);
  },
};

/** Fences the old members, and gives the seed its data. From there on it is a cluster like any other. */
export function seedNewCluster(draft: Draft): void {
  const state = rebuildUnderWay(draft.cluster);
  if (!state || state.seeded) return;
  const { intent } = state;
  const reason = `it is the seed of the ${intent.job}`;

  // The intent may be old, so all that was checked and saved before it was written is checked and saved again.
  if (intent.job === 'bootstrap') {
    if (draft.report(...objectionsToBootstrap(draft.cluster))) return;
    editAsDeclared(draft, intent.host);
    draft.add(foundCluster, { host: intent.host }, reason);
  } else if (draft.report(...notOursToFence(draft.cluster))) {
    return;
  } else if (intent.job === 'restore') {
    rehearseRebuild(draft, intent.host, { keepsData: false });
    ensureSnapshot(draft, BEFORE_RESTORE);
    recordRebuild(draft, withoutStamp(intent), 'the old cluster has changed since the restore was begun');
    fenceAll(draft, FENCE);
    draft.add(installRestoredData, { host: intent.host }, reason);
  } else if (prepareToForce(draft)) {
    const chosen = present(draft.cluster.rebuild, 'rebuild').intent;
    const { host } = chosen;
    fenceAll(draft, FENCE, host);
    draft.add(forceNewCluster, { host }, reason);
    const forced = { ...chosen, forced: true };
    record(draft, forced, [host], 'forcing it again would evict the members that join next');
  }
}

export function closeRebuild(draft: Draft): void {
  const { rebuild: state, quorum } = draft.cluster;
  if (!state?.seeded || !quorum) return;
  const { intent } = state;
  if (intent.job === 'restore' && !intent.bumped) {
    for (const daemon of clientDaemons(draft.cluster).filter((each) => each.running))
      restartAClient(draft, daemon, 'the revision has gone back, so its caches and watches are wrong');
  }
  clear(draft, intent, `the ${intent.job} is complete`);
}

function objectionToAbandon(intent: IntentOf<'rebuild'>, cluster: Cluster): Advice | undefined {
  const refusal = `The ${intent.job} cannot be called off`;
  if (cluster.rebuild?.seeded)
    return { message: `${refusal}: the new cluster exists, and may have taken writes`, fix: 'Go on: quorate apply' };
  const hadData = intent.job === 'restore' && (intent.voters !== undefined || intent.was !== null);
  const holdsData = ({ machine }: HostRow): boolean =>
    !!machine.unreachable || dataOf(cluster.facts, machine) !== undefined;
  if (!hadData || hostRows(cluster).some((row) => !row.foreign && holdsData(row))) return undefined;
  return {
    message: `${refusal}: the data of every old member has been set aside`,
    fix: `${howToGoOn(intent)}\n    The old data was saved before the fence. To have it back, find the newest file in ${snapshotDirOf(hostFacts(cluster.facts, intent.host))} among all the members' hosts, copy it to this machine, and give that to restore.`,
  };
}
