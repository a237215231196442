import { expect } from 'chai';
import type { Desired } from '../../src/model/facts/desired.js';
import type { Facts, HostFacts } from '../../src/model/facts/facts.js';
import type { Plan } from '../../src/model/plan.js';
import { type Spec, world } from '../support/world.js';
import { scenario } from './scenario.js';

interface Outcome {
  playbook?: string;
  tweak?: (machine: (name: string) => HostFacts, facts: Facts, desired: Desired) => void;
  risks?: string[];
  /** Steps as "kind" or "kind host". Those of the plan that match one must be exactly these, in this order. */
  steps?: string[];
  /** Kinds of step that must not be planned. */
  never?: string[];
  /** A blocker's message and fix. Without it, the plan must have no blocker. */
  blocked?: RegExp;
  warns?: RegExp;
  check?: (plan: Plan) => void;
}

/** A scenario whose outcome is stated beside its facts. */
export function plans(name: string, spec: Spec, outcome: Outcome) {
  const build = () => {
    const { desired, facts } = world(spec);
    outcome.tweak?.((host) => facts.hosts.find((machine) => machine.name === host) as HostFacts, facts, desired);
    return { desired, facts };
  };
  scenario(name, build, {
    playbook: outcome.playbook,
    check(plan) {
      const { steps = [], never = [], risks = [], blocked = /^$/, warns = /^/ } = outcome;
      const said = (severity: string) =>
        plan.findings.flatMap((each) => (each.severity === severity ? [each.message, each.fix] : [])).join('\n');
      expect(said('blocker')).to.match(blocked);
      expect(said('warning')).to.match(warns);
      expect(plan.risks).to.deep.equal(risks);
      const watched = [...steps, ...never];
      const found = plan.steps.flatMap(
        ({ kind, host }) => [`${kind} ${host}`, kind].find((each) => watched.includes(each)) ?? [],
      );
      expect(found).to.deep.equal(steps);
      outcome.check?.(plan);
    },
  });
}
