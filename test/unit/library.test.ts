// The built package, as another program imports it. What needs hosts is in test/e2e/library.test.ts.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'chai';
import { apply, isBlocked, look, plan, QuorateError, Refusal } from '../../dist/src/index.js';
import { world } from '../support/world.js';
import { dir, file, offline, run } from './cli/support.js';

const ROOT = resolve(import.meta.dirname, '../..');
const optionsFor = (spec) => {
  const [, inventory, , facts] = offline(world(spec));
  return { inventory: [inventory], facts };
};
const failure = (work) =>
  work.then(
    () => expect.fail('it was accepted'),
    (error) => error,
  );
const playbookOf = (source: string, vars = {}) => {
  const role = file(source, '.mjs').replace(dir, '.');
  return file(JSON.stringify({ roles: [{ role, vars }] }), '.yml');
};
const manual = (n: number) =>
  [...readFileSync(join(ROOT, 'docs/library.md'), 'utf8').matchAll(/```js\n(.*?)```/gs)][n][1];

describe('the library', () => {
  it('looks and plans from facts', async () => {
    const options = optionsFor({ members: 2 });
    expect((await look(options)).status).to.include({ voters: 2, quorum: true, needsAttention: false });
    const made = await plan({ ...options, playbook: 'restart' });
    expect([isBlocked(made), made.risks, made.steps[0].risks]).to.deep.equal([false, ['downtime'], ['downtime']]);
  });

  it('refuses a plan whose risks were taken out, before it contacts a host', async () => {
    const made = await plan({ ...optionsFor({ members: 2 }), playbook: 'restart' });
    const error = await failure(apply({ plan: { ...made, risks: [] } }));
    expect(error).to.be.instanceOf(Refusal);
    expect(error.message).to.include('edited');
  });

  it("has types that check the manual's examples, and catch a misspelt option", async () => {
    const project = join(dir, 'project');
    mkdirSync(join(project, 'node_modules'), { recursive: true });
    symlinkSync(ROOT, join(project, 'node_modules/quorate'));
    symlinkSync(join(ROOT, 'node_modules/@types'), join(project, 'node_modules/@types'));
    writeFileSync(join(project, 'role.mjs'), manual(1));
    writeFileSync(join(project, 'use.mjs'), `${manual(0).replace(/error\.\w+/g, 'error')}await apply({ alow: [] });\n`);
    const flags = '--noEmit --allowJs --checkJs --strict --module nodenext --target es2023 --types node'.split(' ');
    const tsc = join(ROOT, 'node_modules/.bin/tsc');
    const { stdout } = await run('sh', ['-c', 'cd project && exec "$@"', 'sh', tsc, ...flags, 'role.mjs', 'use.mjs']);
    expect(stdout.trim().split('\n')).to.have.length(1);
    expect(stdout).to.include("'alow' does not exist");
  });
});

describe("a role of the user's own", () => {
  it("from the manual plans quorate's steps, with their risks", async () => {
    const made = await plan({ ...optionsFor({ members: 2 }), playbook: playbookOf(manual(1), { above: 1 }) });
    expect([made.steps.map(({ kind }) => kind), made.risks]).to.deep.equal([
      ['defragment-member', 'defragment-member'],
      ['downtime'],
    ]);
  });

  it('cannot stop a majority, empty a running member, or touch another cluster', async () => {
    const options = optionsFor({ faults: { 'etcd-4': ['foreign', 'retired'] } });
    for (const [steps, refusal] of [
      [
        [
          ['stop-member', { host: 'etcd-1' }],
          ['stop-member', { host: 'etcd-2' }],
        ],
        'quorum needs 2',
      ],
      [[['set-aside-data', { host: 'etcd-1', dirs: ['/var/lib/etcd'] }]], 'while etcd runs'],
      [[['stop-member', { host: 'etcd-4' }]], "not shown to be this cluster's"],
    ]) {
      const source = `export default { plan(draft) { for (const [kind, params] of ${JSON.stringify(steps)}) draft.add(kind, params, 'test'); } };`;
      const made = await plan({ ...options, playbook: playbookOf(source) });
      expect([made.steps, made.findings[0].message.includes(refusal)], refusal).to.deep.equal([[], true]);
    }
  });

  for (const [source, cause] of [
    ['export default {', 'cannot be loaded'],
    ['export const plan = () => {};', 'is not a role'],
    ['export default { plan() { throw new Error("oops"); } };', 'failed: oops'],
    ['export default { async plan() {} };', 'async'],
    ['export default { plan: (draft) => draft.add("reboot", { host: "etcd-1" }, "") };', 'no kind of step "reboot"'],
  ]) {
    it(`that is wrong gets an error which names it: ${cause}`, async () => {
      const error = await failure(plan({ ...optionsFor({}), playbook: playbookOf(source) }));
      expect(error).to.be.instanceOf(QuorateError);
      expect(error.message).to.include(cause).and.include('.mjs');
    });
  }
});
