import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect } from 'chai';
import { quote } from '../../lab/process.js';
import { CLUSTER_ID, idOf, world } from '../../support/world.js';
import { cli, file, MAIN, offline, run } from './support.js';

const well = offline(world());
const growing = offline(world({ faults: { 'etcd-4': 'new' } }));
const risky = offline(world({ faults: { 'etcd-3': ['commented-out', 'powered-off'] } }));
const blocked = offline(world({ faults: { 'etcd-4': 'foreign' } }));

describe('the command line', () => {
  const exits: [string, number, string[]][] = [
    ['status with a new host', 0, ['status', ...growing]],
    ['status with a dead member', 2, ['status', ...risky]],
    ['a plan with a risk', 0, ['plan', ...risky]],
    ['an empty plan with --detailed-exitcode', 0, ['plan', '--detailed-exitcode', ...well]],
    ['pending changes with --detailed-exitcode', 2, ['plan', '--detailed-exitcode', ...growing]],
    ['a blocked plan', 3, ['plan', '--detailed-exitcode', ...blocked]],
  ];
  for (const [what, code, args] of exits) {
    it(`exits ${code} for ${what}, with the result on standard output`, async () => {
      const result = await cli(...args);
      expect(result).to.include({ code, stderr: '' });
      expect(result.stdout).to.match(new RegExp(`^Cluster ${CLUSTER_ID}`));
    });
  }

  it('prints status as JSON, with IDs as strings', async () => {
    const status = JSON.parse((await cli('status', '--json', ...risky)).stdout);
    expect(status).to.include({ clusterId: CLUSTER_ID, quorum: true });
    const [first, , third] = status.members;
    expect(first).to.include({
      host: 'etcd-1',
      name: 'etcd-1',
      id: idOf('etcd-1'),
      verdict: 'healthy',
      leader: true,
      learner: false,
    });
    expect(third).to.include({ host: null, name: 'etcd-3', verdict: 'orphaned', leader: false });
  });

  it('prints a plan as JSON, blocked or not', async () => {
    const [plan, refusal] = await Promise.all(
      [risky, blocked].map(async (args) => JSON.parse((await cli('plan', '--format', 'json', ...args)).stdout)),
    );
    expect(plan).to.deep.include({ formatVersion: 1, risks: ['remove'] });
    expect(plan.steps.at(-1)).to.include({ kind: 'remove-member', host: null }).and.include.keys('summary', 'reason');
    expect(refusal.steps).to.deep.equal([]);
    expect(refusal.findings[0]).to.include({ severity: 'blocker', host: 'etcd-4' }).and.include.keys('message', 'fix');
  });

  it('colours a terminal, unless NO_COLOR is set', async function () {
    if (process.platform !== 'linux') this.skip();
    const command = [process.execPath, MAIN, 'status', ...well].map(quote).join(' ');
    const [coloured, without] = await Promise.all(
      [{}, { NO_COLOR: '1' }].map((env) => run('script', ['-qec', command, '/dev/null'], { TERM: 'xterm', ...env })),
    );
    expect(coloured.stdout).to.include('\x1b[32mhealthy');
    expect(without.stdout).to.include('healthy').and.not.include('\x1b');
  });

  it('keeps progress out of a redirected standard output, even with a terminal', async function () {
    if (process.platform !== 'linux') this.skip();
    const program = `const { showProgress } = await import(${JSON.stringify(resolve('src/cli/render/progress.ts'))});
      await (await showProgress(1))([{ number: 1, step: { host: 'etcd-2', summary: 'promote' }, work: async () => {} }]);`;
    const results = file('');
    const command = `${[process.execPath, `--import=${resolve('node_modules/tsx/dist/loader.mjs')}`, file(program, '.mjs')].map(quote).join(' ')} > ${quote(results)}`;
    const { stdout: screen } = await run('script', ['-qec', command, '/dev/null'], { TERM: 'xterm' });
    expect(screen).to.include('[1/1] etcd-2: promote');
    expect(readFileSync(results, 'utf8')).to.equal('');
  });

  it("prints the package's version, and a line for each playbook", async () => {
    const [version, playbooks] = await Promise.all([cli('--version'), cli('playbooks')]);
    expect(version.stdout).to.equal(`${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`);
    const names = readdirSync('playbooks').filter((name) => name.endsWith('.yml'));
    expect(playbooks.stdout.match(/^\S+(?= +\S)/gm)?.map((name) => `${name}.yml`)).to.have.members(names);
  });

  for (const story of readdirSync('test/demo/stories').map((name) => name.replace('.ts', ''))) {
    it(`plans from the shipped facts of the demo ${story}`, async () => {
      const [hosts, facts] = ['hosts', 'facts.json'].map((name) => resolve('inventory', story, name));
      const { playbook = 'converge' } = (await import(`../../demo/stories/${story}.js`)).default;
      const named = playbook.includes('/') ? resolve(playbook) : playbook;
      expect(await cli('plan', named, '--detailed-exitcode', '-i', hosts, '--facts', facts)).to.include({
        code: 2,
        stderr: '',
      });
    });
  }

  const [inventory, facts] = [well.slice(0, 2), well.slice(2)];
  const mistakes: [string, RegExp, string[]][] = [
    ['a misspelt command', /Did you mean plan/, ['plna']],
    ['an unknown risk', /The risks are downtime/, ['apply', '--allow', 'all']],
    ['a missing inventory', /nowhere/, ['plan', '-i', 'nowhere', ...facts]],
    ['an unknown playbook', /one of .*scaleup/, ['plan', 'scale-up', ...well]],
    ["one of Ansible's playbooks", /Ansible's playbooks/, ['plan', file('- hosts: all\n  tasks: []\n'), ...well]],
    ['a playbook in a code fence', /:1: .*code fence/, ['plan', file('```yaml\nroles: [etcd_join]\n```\n'), ...well]],
    ['a directory as a playbook', /directory/, ['plan', '.', ...well]],
    ['facts that are not JSON', /not JSON/, ['status', ...inventory, '--facts', file('Cluster f0be')]],
    ['facts of other hosts', /no facts of etcd-4/, ['status', ...growing.slice(0, 2), ...facts]],
    [
      'a plan saved where it cannot be',
      /nowhere\/plan/,
      ['plan', '--format', 'json', '--out', 'nowhere/plan', ...growing],
    ],
  ];
  for (const [what, says, args] of mistakes) {
    it(`exits 1 for ${what}, with the cause and no stack trace`, async () => {
      const { code, stdout, stderr } = await cli(...args);
      expect(code, stderr).to.equal(1);
      expect(stderr)
        .to.match(says)
        .and.not.match(/^\s+at |fault in quorate/m);
      if (!args.includes('--out')) expect(stdout).to.equal('');
    });
  }
});
