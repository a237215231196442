// Clusters in the middle of some work, and what is planned for them.
import { type Cluster, interpret } from '../../src/model/cluster/cluster.js';
import { type Facts, type HostFacts, hostFacts } from '../../src/model/facts/facts.js';
import type { Plan } from '../../src/model/plan.js';
import { after } from './random-worlds.js';
import { rebuildWorld } from './rebuild-world.js';
import { planFor, type Spec } from './world.js';

export function clusterOf(spec: Spec = {}, options = {}): Cluster {
  const { desired, facts } = rebuildWorld(spec, options);
  return interpret(desired, facts);
}

/** The cluster as a new look would find it, with these changes. */
export function changed(
  { desired, facts }: Cluster,
  change = (_site: (name: string) => HostFacts, _facts: Facts) => {},
) {
  const { snapshotSaved, ...copy } = structuredClone(facts);
  change((name) => hostFacts(copy, name), copy);
  return interpret(desired, copy);
}

/** The playbook is stopped after its first step of this kind, or with `last` after its last one. */
export function stoppedAfter(start: Cluster, playbook: string, kind: string, last = false): Cluster {
  const { steps } = planFor(start, playbook);
  const kinds = steps.map((step) => step.kind);
  const at = last ? kinds.lastIndexOf(kind) : kinds.indexOf(kind);
  if (at < 0) throw new Error(`${playbook} has no step ${kind}`);
  return changed(after(start, steps.slice(0, at + 1)));
}

export const kindsOf = ({ steps }: Plan) => steps.map(({ kind }) => kind);
export const hostsOf = ({ steps }: Plan, kind: string) =>
  steps.flatMap((step) => (step.kind === kind ? [step.host] : []));
export const textOf = ({ findings }: Pick<Plan, 'findings'>) =>
  findings.map(({ host, message, fix }) => `${host}: ${message} ${fix}`).join('\n');
export const intentsOn = ({ facts }: Cluster) => facts.hosts.flatMap(({ intents }) => intents);
export const verdictsOf = ({ rows }: Cluster) => rows.map(({ verdict }) => verdict);
