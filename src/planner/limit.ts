// What `--limit` means for a plan. Every member is still looked at, and counts towards quorum.

import type { Cluster } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { blocker, type Finding, type PlannedStep } from '../model/plan.js';
import { listed } from '../model/words.js';
import { startTemporaryVoter } from '../steps/start-temporary-voter.js';
import { stopTemporaryVoter } from '../steps/stop-temporary-voter.js';
import { builtInPlaybooks, loadPlaybook, type Playbook } from './playbook.js';
import { rolesOf } from './roles.js';
import { stepKind } from './step-kinds.js';

function obeysLimit(playbook: Playbook): boolean {
  return rolesOf(playbook).every((role) => role.obeysLimit);
}

/** A join or a change of CA cannot be done by halves, so a limit is refused there, and never ignored. */
export function refuseLimit(playbook: Playbook, limit: string | undefined): void {
  if (limit === undefined || obeysLimit(playbook)) return;
  const rolling = builtInPlaybooks().filter((name) => obeysLimit(loadPlaybook(name)));
  throw new QuorateError(
    `${playbook.source} works on the cluster as a whole, so it takes no --limit`,
    `Leave --limit out: it is for ${listed(rolling)}. To keep quorate off one host, set etcd_maintenance=true for it.`,
  );
}

/** A temporary voter may run on any host, as it leaves that host's member alone. */
export function stepsBeyondLimit({ desired: { limit } }: Cluster, steps: PlannedStep[]): Finding[] {
  const temporary = [startTemporaryVoter.kind, stopTemporaryVoter.kind];
  const beyond = steps.find(
    ({ kind, host }) => limit && host && !limit.includes(host) && stepKind(kind).guarded && !temporary.includes(kind),
  );
  if (!beyond) return [];
  const message = `--limit leaves it out, but the plan would have to ${beyond.summary} there (${beyond.reason})`;
  return [blocker('beyond-limit', beyond.host, message, 'Mend the cluster first: quorate apply')];
}
