// The only file that knows the product. It loads the planner of any checkout, this one or a release.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

export type Product = Awaited<ReturnType<typeof loadProduct>>;

export async function loadProduct(root = join(import.meta.dirname, '../..')) {
  const load = (...places: string[]) => {
    const path = places.map((place) => resolve(root, 'src', place)).find((each) => existsSync(each));
    if (!path) throw new Error(`${root} has no src/${places[0]}: give the root of a checkout of quorate`);
    return import(pathToFileURL(path).href);
  };
  const { interpret } = await load('model/cluster/cluster.ts', 'model/cluster.ts');
  const { makePlan, checksOf } = await load('planner/plan.ts');
  const { loadPlaybook, builtInPlaybooks } = await load('planner/playbook.ts');
  const { statusOf } = await load('planner/status.ts', 'model/status.ts');
  const builtIn: string[] = builtInPlaybooks();

  /** A name that is not a built-in playbook's is a role's, and stands for a playbook of that role alone. */
  const playbooks = new Map();
  const playbook = (name: string) => {
    if (!playbooks.has(name)) playbooks.set(name, builtIn.includes(name) ? loadPlaybook(name) : ofOneRole(name));
    return playbooks.get(name);
  };
  const ofOneRole = (role: string) => {
    const dir = mkdtempSync(join(tmpdir(), 'quorate-sequences-'));
    try {
      writeFileSync(join(dir, 'own.yml'), `roles: [${role}]\n`);
      return loadPlaybook(join(dir, 'own.yml'));
    } finally {
      rmSync(dir, { recursive: true });
    }
  };

  const product = {
    builtIn,
    /** Milliseconds spent in the product. */
    spent: 0,
    checks: (name: string, desired) => timed(() => checksOf(playbook(name), desired)),
    plan: (name: string, desired, facts, again = false) =>
      timed(() => {
        const cluster = interpret(desired, facts);
        const plan = makePlan(cluster, playbook(name), { again });
        // Release 0.1.0 names risks only for the plan as a whole.
        const steps = plan.steps.map((step) => ({ ...step, risks: step.risks ?? plan.risks }));
        return { ...plan, steps, clusterId: cluster.id };
      }),
    statusFindings: (desired, facts) => timed(() => statusOf(interpret(desired, facts)).findings),
  };
  const timed = (work) => {
    const began = performance.now();
    try {
      return work();
    } finally {
      product.spent += performance.now() - began;
    }
  };
  return product;
}
