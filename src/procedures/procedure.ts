import type { Cluster } from '../model/cluster/cluster.js';
import type { Advice } from '../model/facts/facts.js';
import type { Intent } from '../model/facts/intent.js';
import type { RiskFinding } from '../model/plan.js';
import type { Params } from '../steps/step.js';
import type { Draft } from './draft.js';

/** Work of several steps, which leaves an intent on the hosts from its first change until its last. */
export interface Procedure<I extends Intent = Intent> {
  kind: I['kind'];
  /** The fields that its intent must have, or else the file is damaged. */
  fields(note: Record<string, unknown>): Record<string, FieldType>;
  /** What `status` calls the work, such as "a change of CA". */
  title(intent: I): string;
  /** Why the members do not bear the intent out, if they do not. It is then a leftover, and only cleared. */
  doubt?(intent: I, cluster: Cluster): string | undefined;
  /** What to tell the operator about going on, where `quorate apply` alone is not all. */
  advice?(intent: I, cluster: Cluster): string | undefined;
  /** The risks of one step, whichever role or resumed intent has planned it. */
  risks?(step: { kind: string; params: Params }, before: Cluster): RiskFinding[];
  /** Plans all that is left of the work, from wherever it stands. */
  finish(draft: Draft, intent: I): void;
  /** Why only going on is safe by now, if that is so. */
  noWayBack?(intent: I, cluster: Cluster): Advice | undefined;
  /** Plans to call the work off. It is absent where there is never a way back. */
  abandon?(draft: Draft, intent: I): void;
}

export type FieldType = 'text' | 'texts' | 'boolean' | 'text or null';
