import { expect } from 'chai';
import { breaches } from '../../src/model/checks/invariants.js';
import { interpret } from '../../src/model/cluster/cluster.js';
import { copyFacts } from '../../src/model/simulate/copy.js';
import { clientDaemons } from '../../src/model/tls/daemons.js';
import { stepKind } from '../../src/planner/step-kinds.js';
import { advance } from '../../src/steps/advance.js';
import { planFor, world } from '../support/world.js';

function inFull(before, kind, params) {
  const facts = copyFacts(before.facts);
  kind.simulate(params, facts, before);
  return interpret(before.desired, facts);
}

describe("a step on one client's host, which is simulated and checked on that host alone", () => {
  const masters = ['etcd-2', 'master-1', 'master-2', 'master-3'];

  it('gives the cluster and the breaches that a whole copy gives, in a safe order and in unsafe ones', () => {
    let breached = 0;
    for (const faults of [{}, { 'etcd-3': 'stopped' }, { 'master-2': 'expired' }]) {
      const { cluster: start } = world({ masters, faults });
      const { steps } = planFor(start, 'redeploy-ca');
      const ofTrust = steps.filter(({ kind }) => ['write-trust', 'restart-client'].includes(kind));
      // Leaving one step out makes some later one unsafe.
      for (const leftOut of [undefined, ...ofTrust.filter((_, i) => i % 3 === 0)]) {
        let before = start;
        for (const { kind, params } of steps.filter((step) => step !== leftOut)) {
          const untouched = JSON.stringify(before.facts);
          const [quick, full] = [advance(before, stepKind(kind), params), inFull(before, stepKind(kind), params)];
          expect(JSON.stringify(before.facts)).to.equal(untouched);
          expect(JSON.stringify([quick, clientDaemons(quick)])).to.equal(JSON.stringify([full, clientDaemons(full)]));
          const found = breaches(before, quick, undefined);
          expect(found).to.deep.equal(breaches(before, full, undefined));
          if (found.length > 0 && params.host?.startsWith('master')) breached++;
          before = quick;
        }
      }
    }
    expect(breached).to.be.above(0);
  });
});
