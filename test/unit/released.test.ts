// test/fixtures/format-1 holds the playbooks of the first release, and plans that it saved. Never rewrite them.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { withoutStamp } from '../../src/model/facts/intent.js';
import { makePlan } from '../../src/planner/plan.js';
import { readPlan, revalidate } from '../../src/planner/plan-file.js';
import { loadPlaybook } from '../../src/planner/playbook.js';
import { changed, clusterOf, intentsOn, textOf } from '../support/midway.js';
import { after, told } from '../support/random-worlds.js';
import { planFor } from '../support/world.js';

const FIXTURES = join(import.meta.dirname, '../fixtures/format-1');
const WORLDS = {
  restore: {},
  'recover-quorum': { faults: { 'etcd-2': 'reinstalled', 'etcd-3': 'reinstalled' } },
  'redeploy-ca': { members: 2, vars: { etcd_temporary_voter: true } },
};
const CODES = {
  restore: 'risk-data-loss,uncoded',
  'recover-quorum': 'risk-data-loss,uncoded,uncoded',
  'redeploy-ca': '',
};

describe('what the first release stored', () => {
  for (const file of readdirSync(join(FIXTURES, 'playbooks'))) {
    const name = file.replace('.yml', '');
    it(`its playbook ${name} plans what today's does`, () => {
      const usual = {
        faults: { 'etcd-4': 'new', 'etcd-5': ['stale', 'retired'] },
        vars: { member: 'etcd-2', dest: '/a.db' },
      };
      const blank = { members: 0, tls: false, faults: { 'etcd-1': 'new' } };
      const cluster = clusterOf({ ...WORLDS, bootstrap: blank }[name] ?? usual);
      const plan = makePlan(cluster, loadPlaybook(join(FIXTURES, 'playbooks', file)));
      expect(plan.steps, textOf(plan)).not.to.be.empty;
      expect(told(plan)).to.deep.equal(told(planFor(cluster, name)));
    });
  }

  for (const [name, spec] of Object.entries(WORLDS)) {
    it(`its saved plan of ${name} still holds, with the risks that it had`, async () => {
      const saved = await readPlan(join(FIXTURES, 'plans', `${name}.json`));
      const plan = revalidate(saved, saved, clusterOf(spec), saved.definition);
      expect(plan.steps.length, textOf(plan)).to.equal(saved.steps.length).and.above(10);
    });

    it(`the findings of its saved plan of ${name} are given codes`, async () => {
      const { findings } = await readPlan(join(FIXTURES, 'plans', `${name}.json`));
      expect(findings.map(({ code }) => code).join()).to.equal(CODES[name]);
    });

    it(`its ${name}, stopped after any step, is finished or was not yet begun`, async () => {
      const { steps } = await readPlan(join(FIXTURES, 'plans', `${name}.json`));
      for (const done of steps.keys()) {
        const midway = changed(after(clusterOf(spec), steps.slice(0, done)), (_, { hosts }) => {
          for (const host of hosts) host.intents = host.intents.map(withoutStamp);
        });
        const begun = intentsOn(midway).length > 0;
        const rest = planFor(midway, begun ? 'converge' : name);
        const end = after(midway, rest.steps);
        const state = [end.quorum, intentsOn(end), end.rows.filter(({ verdict }) => verdict !== 'healthy')];
        expect(state, `after ${done} steps\n${textOf(rest)}`).to.deep.equal([true, [], []]);
      }
    });
  }
});
