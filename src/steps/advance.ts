import { type Cluster, interpret } from '../model/cluster/cluster.js';
import { isEtcdHost } from '../model/facts/desired.js';
import { copyFacts } from '../model/simulate/copy.js';
import { withClientHost } from '../model/tls/daemons.js';
import type { Params, StepKind } from './step.js';

/** The cluster after a step, in simulation. */
export function advance<P extends Params>(before: Cluster, kind: StepKind<P>, params: P): Cluster {
  const only = kind.changesOnly?.(params);
  const facts = copyFacts(before.facts, only);
  kind.simulate(params, facts, before);
  const ofClient = only !== undefined && !before.desired.hosts.some((host) => host.name === only && isEtcdHost(host));
  return ofClient ? withClientHost(before, facts, only) : interpret(before.desired, facts);
}
