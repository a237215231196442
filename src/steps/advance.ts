import { type Cluster, interpret } from '../model/cluster/cluster.js';
import { copyFacts } from '../model/simulate/copy.js';
import type { Params, StepKind } from './step.js';

/** The cluster after a step, in simulation. */
export function advance<P extends Params>(before: Cluster, kind: StepKind<P>, params: P): Cluster {
  const facts = copyFacts(before.facts);
  kind.simulate(params, facts, before);
  return interpret(before.desired, facts);
}
