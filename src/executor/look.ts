import type { Consistency } from '../discovery/hashes.js';
import { compareHashes } from '../discovery/hashes.js';
import { measurePace } from '../discovery/pace.js';
import type { Facts } from '../model/facts/facts.js';
import { refuseLimit } from '../planner/limit.js';
import { makePlan } from '../planner/plan.js';
import type { SavedPlan } from '../planner/plan-file.js';
import { sealPlan } from '../planner/plan-file.js';
import { DEFAULT_PLAYBOOK, loadPlaybook } from '../planner/playbook.js';
import { loadOwnRoles } from '../planner/roles.js';
import type { Status } from '../planner/status.js';
import { statusOf } from '../planner/status.js';
import { refuseSecretsInCommands } from './gates.js';
import type { LookOptions } from './session.js';
import { Session } from './session.js';

export interface Look {
  /** What `quorate status --json` prints. */
  status: Status;
  /** What `quorate facts` prints. */
  facts: Facts;
  /** With `deep`: whether the voters' key-value hashes agree. */
  consistency?: Consistency;
}

/**
 * Looks at the hosts and at etcd. It changes nothing, and takes no lock. Unless `watch` is false, it then watches the
 * members for a moment, to measure their lag.
 */
export function look(options: LookOptions & { deep?: boolean; watch?: boolean } = {}): Promise<Look> {
  return Session.with(options, async (session) => {
    const cluster = await session.look();
    // Before the hashes, which hold the members up.
    const paces = options.facts || options.watch === false ? undefined : await measurePace(cluster, session.fleet);
    const consistency = options.deep && !options.facts ? await compareHashes(cluster, session.fleet) : undefined;
    return { status: statusOf(cluster, paces), facts: cluster.facts, consistency };
  });
}

/** Plans a playbook, and changes nothing. The result is plain JSON, in the format of `quorate plan --out`. */
export async function plan(options: LookOptions & { playbook?: string } = {}): Promise<Required<SavedPlan>> {
  const playbook = loadPlaybook(options.playbook ?? DEFAULT_PLAYBOOK);
  await loadOwnRoles(playbook);
  refuseLimit(playbook, options.limit);
  return Session.with(options, async (session) => {
    refuseSecretsInCommands(session);
    const cluster = await session.look(playbook);
    return sealPlan(makePlan(cluster, playbook), cluster, playbook, session.extraVars);
  });
}
