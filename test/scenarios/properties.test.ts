// More cases, or others: QUORATE_CASES=5000 QUORATE_SEED=2 npx mocha test/scenarios/properties.test.ts
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { loadInventory } from '../../src/inventory/index.js';
import { interpret } from '../../src/model/cluster/cluster.js';
import { isBlocked, type Plan } from '../../src/model/plan.js';
import { readFacts } from '../../src/planner/facts-file.js';
import { makePlan } from '../../src/planner/plan.js';
import { after, cases, outcome, playbooks, told } from '../support/random-worlds.js';
import { foul } from '../support/referee.js';
import { inventoryText, type Spec, world } from '../support/world.js';

const numRuns = Number(process.env.QUORATE_CASES ?? 100);
const seed = Number(process.env.QUORATE_SEED ?? 1);

describe('plans for random clusters', function () {
  this.timeout(0);

  it('refuse, name the risk, or make nothing worse at any step', () => {
    let judged = 0;
    const property = fc.property(cases, ({ playbook, spec }) => {
      const { cluster, facts } = world(spec);
      const untouched = JSON.stringify(facts);
      const plan = makePlan(cluster, playbooks[playbook]);
      expect(JSON.stringify(facts), 'the facts that the plan was made from').to.equal(untouched);
      const asked = playbook === 'redeploy-ca' ? (['new-ca'] as const) : [];
      expect(foul(spec, facts, { ...plan, risks: [...plan.risks, ...asked] }), told(plan).join('\n')).to.equal(
        undefined,
      );
      if (isBlocked(plan)) expect(plan.steps).to.have.length(0);
      judged += Math.sign(plan.steps.length);
    });
    fc.assert(property, { numRuns, seed, includeErrorInReport: true });
    expect(judged, 'plans that had steps to judge').to.be.above(numRuns / 4);
  });

  it('leave nothing to plan at their end, and reach that end again from any step', () => {
    const property = fc.property(cases, fc.nat(), ({ playbook, spec }, cut) => {
      const { cluster } = world(spec);
      const plan = makePlan(cluster, playbooks[playbook]);
      fc.pre(plan.steps.length > 0);
      const end = after(cluster, plan.steps);
      const whole = told(plan).join('\n');
      expect(told(makePlan(end, playbooks[playbook], { again: true })).join('\n'), `${whole}\nand then`).to.equal('');

      // Once a change of CA is complete, redeploy-ca asks for another.
      const last = plan.steps.findIndex(({ summary }) => summary.startsWith('clear the intent "ca-change"'));
      const done = cut % (playbook === 'redeploy-ca' && last >= 0 ? last + 1 : plan.steps.length);
      const middle = after(cluster, plan.steps.slice(0, done));
      // Discovery would find the real list there, and a temporary voter is not removed on a presumed one.
      fc.pre(
        middle.listed ||
          middle.facts.hosts.every(({ intents }) => intents.every(({ kind }) => kind !== 'temporary-voter')),
      );
      const rest = makePlan(middle, playbooks[playbook]);
      const story = `${whole}\nand after ${done} of those\n${told(rest).join('\n')}\n`;
      expect(outcome(after(middle, rest.steps)), story).to.deep.equal(outcome(end));
      expect(plan.risks, story).to.include.members(rest.risks);
    });
    fc.assert(property, { numRuns: numRuns / 2, seed, includeErrorInReport: true });
  });

  it('do not depend on the order of the hosts in the inventory or the facts', async () => {
    const dir = mkdtempSync(join(tmpdir(), 'quorate-order-'));
    const [inventory, file] = [join(dir, 'hosts.ini'), join(dir, 'facts.json')];
    const property = fc.asyncProperty(cases, fc.gen(), async ({ playbook, spec }, gen) => {
      const { desired, facts, cluster } = world(spec);
      const shuffled = <T>(items: T[]) => gen(fc.shuffledSubarray<T>, items, { minLength: items.length });
      writeFileSync(inventory, inventoryText({ ...desired, hosts: shuffled(desired.hosts) }));
      writeFileSync(file, JSON.stringify({ ...facts, hosts: shuffled(facts.hosts) }));
      const { hosts } = (await loadInventory({ inventory: [inventory], extraVars: [] })).desired;
      const loaded = { ...desired, hosts };
      const other = interpret(loaded, await readFacts(file, loaded));
      expect(makePlan(other, playbooks[playbook])).to.deep.equal(makePlan(cluster, playbooks[playbook]));
    });
    await fc
      .assert(property, { numRuns: numRuns / 10, seed, includeErrorInReport: true })
      .finally(() => rmSync(dir, { recursive: true }));
  });
});

describe('the referee of those plans', () => {
  const spoiled = (spec: Spec, playbook: string, spoil: (plan: Plan) => Partial<Plan>) => {
    const { cluster, facts } = world(spec);
    const plan = makePlan(cluster, playbooks[playbook]);
    return foul(spec, facts, { ...plan, risks: ['new-ca'], ...spoil(plan) });
  };
  const without = (kind: string) => (plan: Plan) => ({ steps: plan.steps.filter((step) => step.kind !== kind) });

  it('catches a plan with a step left out, or a risk not named', () => {
    const wiped: Spec = { faults: { 'etcd-2': 'wiped' } };
    expect(spoiled(wiped, 'converge', without('save-snapshot'))).to.include('no snapshot');
    expect(spoiled(wiped, 'converge', without('start-member'))).to.include('not a learner that runs');
    expect(spoiled({}, 'redeploy-ca', without('restart-member'))).to.match(/refuses the peer|quorum/);
    expect(spoiled({ masters: ['etcd-1'] }, 'redeploy-ca', without('restart-client'))).to.include('refuses the server');
    expect(spoiled({ members: 2 }, 'redeploy-ca', () => ({}))).to.include('quorum is lost');
  });
});
