// Facts in, plan text out. `UPDATE=1 npm run test:unit` rewrites the expected files; read the diff before committing.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'chai';
import { planText } from '../../src/cli/render/plan-text.js';
import { statusText } from '../../src/cli/render/status-text.js';
import { type Cluster, interpret } from '../../src/model/cluster/cluster.js';
import type { Desired } from '../../src/model/facts/desired.js';
import type { Facts } from '../../src/model/facts/facts.js';
import type { Plan } from '../../src/model/plan.js';
import { makePlan } from '../../src/planner/plan.js';
import { loadPlaybook } from '../../src/planner/playbook.js';
import { statusOf } from '../../src/planner/status.js';
import { expectToFit, withColumns } from '../support/page.js';

interface State {
  desired: Desired;
  facts: Facts;
}

interface Options {
  playbook?: string;
  diffs?: boolean;
  /** Put the output of `status` before the plan. */
  status?: boolean;
  /** What must hold whatever the text, so that UPDATE=1 cannot wave it through. */
  check?: (plan: Plan, cluster: Cluster) => void;
}

export function expectText(name: string, text: string): void {
  const path = join(import.meta.dirname, 'expected', `${name}.txt`);
  if (process.env.UPDATE === '1') {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  expect(existsSync(path), `${path} is missing: run with UPDATE=1`).to.equal(true);
  expect(text).to.equal(readFileSync(path, 'utf8'));
}

/** A test that plans from `build()`, and compares the text with expected/NAME.txt. NAME may hold a directory. */
export function scenario(name: string, build: () => State | Promise<State>, options: Options = {}): void {
  it(name, async () => {
    const { desired, facts } = await build();
    const cluster = interpret(desired, facts);
    const status = statusOf(cluster);
    const plan = makePlan(cluster, loadPlaybook(options.playbook ?? 'converge'));
    options.check?.(plan, cluster);
    const text = withColumns(80, () => {
      const planned = planText(plan, status, { reasons: false, diffs: options.diffs ?? false });
      return stripVTControlCharacters(options.status ? `${statusText(status)}\n${planned}` : planned);
    });
    expectToFit(text);
    expectText(name, text);
  });
}
