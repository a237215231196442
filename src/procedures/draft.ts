import type { Cluster } from '../model/cluster/cluster.js';
import type { Finding } from '../model/plan.js';
import type { Params, StepKind } from '../steps/step.js';

/** The plan so far. Each step that is added is simulated and checked at once, and its risks become the plan's. */
export interface Draft {
  /** The cluster as it will be after the steps so far. Decide from this alone: a resumed run has no other history. */
  readonly cluster: Cluster;
  add<P extends Params>(kind: StepKind<P>, params: P, reason: string, phase?: string): void;
  /** True if any of the findings blocks the plan. */
  report(...findings: Finding[]): boolean;
}

/** How far a piece of work may reach. */
export interface Scope {
  hosts: string[];
  /** Act only where a host has yet to join. It lets `scaleup` repair no more than its joins need. */
  onlyForJoins?: boolean;
}

export function everywhere({ desired }: Cluster): Scope {
  return { hosts: desired.hosts.map((host) => host.name) };
}
