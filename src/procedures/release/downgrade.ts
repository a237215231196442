// etcd's protocol for a downgrade. It needs no intent, as the members' status shows that one is enabled.
import { mayAdminister } from '../../model/checks/login.js';
import { unfinishedDowngrade, withArchiveOf } from '../../model/checks/release-path.js';
import { minorOf, minorsAhead } from '../../model/facts/version.js';
import { warning } from '../../model/plan.js';
import { seriesOf } from '../../model/releases/lookup.js';
import { downgradeTarget } from '../../model/releases/state.js';
import { endDowngrade } from '../../steps/end-downgrade.js';
import { startDowngrade } from '../../steps/start-downgrade.js';
import type { Draft } from '../draft.js';

/** While a member still runs the older minor version, the cluster has never left it, and nothing need be enabled. */
export function enableDowngradeIfNeeded(draft: Draft, target: string): void {
  const { version = target } = draft.cluster;
  if (minorsAhead(target, version) >= 0 || downgradeTarget(draft.cluster)) return;
  const reason = `etcd ${minorOf(target)} cannot start on the data of ${minorOf(version)}`;
  draft.add(startDowngrade, { host: null, version: minorOf(target) }, reason);
}

export function endDowngradeIfEnabled(draft: Draft, reason: string): void {
  if (!downgradeTarget(draft.cluster) || !draft.cluster.quorum || draft.report(...mayAdminister(draft.cluster))) return;
  draft.add(endDowngrade, { host: null }, reason);
}

/** Members that have gone back stay so, and hold the cluster at their version. */
export function callOffDowngrade(draft: Draft, reason: string): void {
  const target = downgradeTarget(draft.cluster);
  const unfinished = unfinishedDowngrade(draft.cluster).length > 0;
  endDowngradeIfEnabled(draft, reason);
  if (!target || !unfinished || downgradeTarget(draft.cluster)) return;
  const fix = `Begin it again afterwards, if you still want it. ${withArchiveOf('downgrade', seriesOf(target)?.newest ?? target)}`;
  const message = `The downgrade to etcd ${target} is called off, and each member keeps the release that it has`;
  draft.report(warning('upgrade-caveat', null, message, fix));
}

export function makeWayForJoin(draft: Draft): void {
  callOffDowngrade(draft, 'etcd takes no new member during a downgrade');
}
