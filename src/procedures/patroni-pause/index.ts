import { disturbsClients } from '../../model/checks/precautions.js';
import { alarmsOf, type Cluster } from '../../model/cluster/cluster.js';
import {
  addressesOf,
  mayRunPrimary,
  type PatroniCluster,
  patroniClusters,
  whyNotPausable,
} from '../../model/cluster/patroni.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { warning } from '../../model/plan.js';
import { unique } from '../../model/words.js';
import { advance } from '../../steps/advance.js';
import { pausePatroni } from '../../steps/pause-patroni.js';
import { resumePatroni } from '../../steps/resume-patroni.js';
import type { Params, StepKind } from '../../steps/step.js';
import type { Draft } from '../draft.js';
import { clear } from '../intents.js';
import { inPhase } from '../phases.js';
import type { Procedure } from '../procedure.js';

export const RESUME_PHASE = 'Resume Patroni';

type Pause = IntentOf<'patroni-pause'>;

/**
 * Patroni takes some errors of etcd's gateway for a lost lock, and then demotes its primary, even while quorum holds.
 * So it is paused while members go away. The intent tells quorate's own pause from the operator's.
 */
export const patroniPause: Procedure<Pause> = {
  kind: 'patroni-pause',
  fields: () => ({ scope: 'text', hosts: 'texts' }),
  title: ({ scope }) => `a pause of Patroni cluster ${scope}`,
  advice: () => 'A paused Patroni does not fail over. Resume it: quorate apply',
  finish: (draft, { scope }) => resumeOwnPauses(inPhase(draft, RESUME_PHASE), [scope]),

  abandon(draft, intent) {
    const { scope } = intent;
    if (patroniClusters(draft.cluster).some((each) => each.scope === scope)) return resumeOwnPauses(draft, [scope]);
    const message = `Patroni cluster ${scope} is not resumed, as none of its nodes runs`;
    draft.report(warning('patroni-paused', null, message, 'If it runs again some day: patronictl resume'));
    clear(draft, intent, 'the work is called off');
  },

  // The note is written to every node before the pause, and deleted from them only after the resume.
  doubt({ scope, hosts }, cluster) {
    const nodes = patroniClusters(cluster).find((each) => each.scope === scope)?.nodes ?? [];
    const without = nodes.find(({ host }) => hosts.includes(host) && !holdersOf(cluster, scope).includes(host));
    return without && `${without.host} does not have it, so that pause is over or was never made`;
  },
};

function holdersOf({ held }: Cluster, scope: string): string[] {
  return held.flatMap(({ holder, intent }) =>
    intent.kind === 'patroni-pause' && intent.scope === scope ? [holder] : [],
  );
}

/** Whether the hosts bear out that quorate has paused this Patroni cluster. */
export function isOwnPause(cluster: Cluster, scope: string): boolean {
  return ownPauses(cluster).includes(scope);
}

function ownPauses(cluster: Cluster): string[] {
  const scopes = cluster.held.flatMap(({ intent, standing }) =>
    intent.kind === 'patroni-pause' && standing === 'current' && !patroniPause.doubt?.(intent, cluster)
      ? [intent.scope]
      : [],
  );
  return unique(scopes);
}

/** Comes before every step of every plan. If the step takes a serving member away, Patroni is paused first. */
export function pausePatroniBefore<P extends Params>(draft: Draft, kind: StepKind<P>, params: P): void {
  const before = draft.cluster;
  const { host } = params;
  // A restore would overwrite the pause. Where the primary's own host goes down, a failover is what Patroni is for.
  const due = patroniClusters(before).filter(
    (each) =>
      !each.paused &&
      !whyNotPausable(before, each) &&
      kind.quorumRisk !== 'data-loss' &&
      !(kind.stopsHost && host && mayRunPrimary(each, host)),
  );
  if (due.length === 0) return;
  if (!disturbsClients(before, advance(before, kind, params), kind.pauses && host ? host : undefined)) return;
  for (const each of due) addPause(draft, each, 'it may demote its primary when a member goes away');
}

/** Pauses one Patroni cluster unless it is paused, whatever etcd_pause_patroni says. The plan's end resumes it. */
export function addPause(draft: Draft, patroni: PatroniCluster, reason: string): void {
  if (patroni.paused) return;
  draft.add(pausePatroni, { host: null, scope: patroni.scope, nodes: addressesOf(patroni) }, reason);
}

/** Ends the pauses that this run or an earlier one has made. */
export function resumeOwnPauses(draft: Draft, scopes = ownPauses(draft.cluster)): void {
  for (const scope of scopes.filter((each) => isOwnPause(draft.cluster, each))) {
    const { cluster } = draft;
    const patroni = patroniClusters(cluster).find((each) => each.scope === scope);
    if (patroni && cluster.quorum && alarmsOf(cluster).length === 0) {
      const params = { host: null, scope, nodes: addressesOf(patroni), holders: holdersOf(cluster, scope) };
      draft.add(resumePatroni, params, 'quorate has paused it');
      continue;
    }
    const [why, mend] = patroni
      ? ['etcd takes no writes', 'Mend that first']
      : ['none of its nodes runs', 'Start Patroni'];
    const message = `Patroni cluster ${scope} stays paused, as ${why}`;
    draft.report(warning('patroni-paused', null, message, `${mend}. The next \`quorate apply\` then resumes it.`));
  }
}
