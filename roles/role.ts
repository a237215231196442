import type { Cluster } from '../src/model/cluster/cluster.js';
import type { Finding, Risk } from '../src/model/plan.js';
import type { Params, StepKind } from '../src/steps/step.js';

/** The plan so far. Each step that is added is simulated and checked at once. */
export interface Draft {
  /** The cluster as it will be after the steps so far. */
  readonly cluster: Cluster;
  add<P extends Params>(kind: StepKind<P>, params: P, reason: string): void;
  /** True if any of the findings blocks the plan. */
  report(...findings: Finding[]): boolean;
  risk(risk: Risk, host: string | null, message: string, fix: string): void;
  /** Whether the plan so far has a step of one of these kinds. */
  has(...kinds: { kind: string }[]): boolean;
}

/** A role as a playbook uses it. */
export interface Use<Vars> {
  /** The role's defaults.yml, under the playbook's `vars`. */
  vars: Vars;
  /** The hosts that its `hosts` pattern picks: all, if it has none. */
  hosts: string[];
}

/** Plans steps towards a goal, and none where the cluster already meets it. It does no I/O. */
export interface Role<Vars = object> {
  name: string;
  /** A JSON Schema for each of its variables. */
  variables?: Record<string, object>;
  required?: string[];
  plan(draft: Draft, use: Use<Vars>): void;
  /** It acts each time that it is asked to, so the look after an apply leaves it out. */
  once?(vars: Vars): boolean;
  /** It judges the verdicts itself. Otherwise `unlisted`, `foreign` and `unknown` stop the run before it. */
  tolerant?: boolean;
  /** It changes no host, so it needs no lock. */
  readOnly?: boolean;
  /** Read-only commands whose success it needs to know. */
  checks?(use: Use<Vars>): { host: string; command: string }[];
}

export const BOOLEAN = { type: 'boolean' };
