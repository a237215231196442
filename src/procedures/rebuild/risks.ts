import { byProgress, survivorsOf } from '../../model/checks/survivors.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { dataOf, isArmed, isPackageDefault } from '../../model/cluster/data.js';
import { hostFacts } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import type { RiskFinding } from '../../model/plan.js';
import { risk } from '../../model/plan.js';
import { fenceMember } from '../../steps/fence-member.js';
import { forceNewCluster } from '../../steps/force-new-cluster.js';
import { installRestoredData } from '../../steps/install-restored-data.js';
import { setAsideData } from '../../steps/set-aside-data.js';
import type { Params } from '../../steps/step.js';
import { stopTemporaryVoter } from '../../steps/stop-temporary-voter.js';
import { riskOfSecondCluster } from './unfenced.js';

/** Each of these gives up the old cluster, or a part of it. */
const POINTS_OF_NO_RETURN = [fenceMember.kind, setAsideData.kind, installRestoredData.kind, forceNewCluster.kind];

export function risksOfRebuild(
  { kind, params: { host } }: { kind: string; params: Params },
  before: Cluster,
): RiskFinding[] {
  const intent = before.rebuild?.seeded === false ? before.rebuild.intent : undefined;
  if (host === null) return [];
  // A temporary voter is fenced with the member beside it, and its vote may be what still makes a quorum.
  const fences = intent && kind === stopTemporaryVoter.kind && !isArmed(hostFacts(before.facts, host));
  if (!fences && !POINTS_OF_NO_RETURN.includes(kind)) return [];
  if (intent && intent.job !== 'bootstrap') return [riskToData(intent, before), ...riskOfSecondCluster(before)];
  // With no rebuild under way, only a bootstrap has such steps, for hosts that have nothing to lose.
  const machine = hostFacts(before.facts, host);
  const empty = !dataOf(before.facts, machine) || isPackageDefault(before.facts, machine);
  if (kind === setAsideData.kind || (kind === fenceMember.kind && empty)) return [];
  const fix = 'Use the role etcd_restore or etcd_recover_quorum, which keep a snapshot and can be resumed.';
  return [risk('data-loss', host, 'The present cluster is given up', fix), ...riskOfSecondCluster(before)];
}

function riskToData(intent: IntentOf<'rebuild'>, cluster: Cluster): RiskFinding {
  if (intent.job === 'restore') {
    const instead = cluster.quorum
      ? 'The cluster has quorum. To mend a single member, use `quorate apply replace -e member=HOST` instead.'
      : 'If a member still has its data, `quorate apply recover-quorum` loses less.';
    return risk('data-loss', null, `Every write since ${intent.file ?? 'the snapshot'} was taken is lost`, instead);
  }
  const [furthest] = byProgress(survivorsOf(cluster));
  const ahead = furthest && !furthest.host.wanted ? ` (${furthest.name} is further, but is not wanted)` : '';
  const message = `A new cluster is forced from its data; writes that it had not committed are lost${ahead}`;
  return risk('data-loss', intent.host, message, 'If the other voters can be brought back, that loses nothing.');
}
