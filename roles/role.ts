import type { Job } from '../src/owners/owner.js';
import type { Draft, Scope } from '../src/procedures/draft.js';
import type { Procedure } from '../src/procedures/procedure.js';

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
  /** The heading of its steps in a long plan, such as "Retire members". `inPhase` gives a part of them another. */
  phase: string;
  /** A JSON Schema for each of its variables. */
  variables?: Record<string, object>;
  required?: string[];
  plan(draft: Draft, use: Use<Vars>): void;
  /** The procedures that it begins or goes on with. What the later roles leave of them is planned after the last. */
  procedures?: Procedure[];
  /** Plans what else the later roles leave undone of its job, so that it is whole in a playbook of its own. */
  finish?(draft: Draft, use: Use<Vars>): void;
  /** Where a controller owns the members, this job is refused, as it would work behind the controller's back. */
  job?: Job;
  /** Where a controller owns the members, it does this work by itself, so the role plans nothing. */
  doneByController?: boolean;
  /** It acts each time that it is asked to, so the look after an apply leaves it out. */
  once?(vars: Vars): boolean;
  /** It judges the verdicts itself. Otherwise `unlisted`, `foreign` and `unknown` stop the run before it. */
  tolerant?: boolean;
  /** It works on `hosts` alone, and the cluster is sound with the rest undone. A playbook of such roles takes `--limit`. */
  obeysLimit?: boolean;
  /** It runs the operator's commands or reboots, so no run on another cluster of the same hosts may go on beside it. */
  needsWholeHosts?: boolean;
  /** It changes no host, so it needs no lock. */
  readOnly?: boolean;
  /** Read-only commands whose success it needs to know. */
  checks?(use: Use<Vars>): { host: string; command: string; usesTools?: boolean }[];
}

export const BOOLEAN = { type: 'boolean' };

export interface ForJoins {
  only_for_joins: boolean;
}

export const FOR_JOINS = { only_for_joins: BOOLEAN };

export function scopeOf({ hosts, vars }: Use<ForJoins>): Scope {
  return { hosts, onlyForJoins: vars.only_for_joins };
}

/** In seconds, up to a day. */
export const TIMEOUT = { type: 'integer', minimum: 1, maximum: 86400 };
