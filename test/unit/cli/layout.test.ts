import { stripVTControlCharacters } from 'node:util';
import { expect } from 'chai';
import fc from 'fast-check';
import { phasesOf } from '../../../src/cli/render/phases.js';
import { planMarkdown } from '../../../src/cli/render/plan-markdown.js';
import { planText } from '../../../src/cli/render/plan-text.js';
import { statusText } from '../../../src/cli/render/status-text.js';
import { wrap, wrapFix } from '../../../src/cli/render/wrap.js';
import { statusOf } from '../../../src/planner/status.js';
import { expectToFit, withColumns } from '../../support/page.js';
import { planFor, world } from '../../support/world.js';
import { run } from './support.js';

const { cluster } = world({ masters: ['etcd-2'], caKeyOn: [], faults: { 'etcd-1': 'wiped', 'etcd-4': 'new' } });
const [plan, status] = [planFor(cluster), statusOf(cluster)];
const render = (columns, made = plan, found = status) =>
  withColumns(columns, () =>
    stripVTControlCharacters(statusText(found) + planText(made, found, { reasons: true, diffs: false })),
  );

describe('the layout of status and plans', () => {
  it('breaks text between words, within the page, and loses none', () => {
    const words = fc.array(fc.stringMatching(/^[a-z`:.]{1,30}$/), { minLength: 1, maxLength: 60 });
    const property = fc.property(words, fc.integer({ min: 40, max: 120 }), (text, columns) => {
      const lines = wrap(text.join(' '), 'Warning: ', '    ', columns);
      expect(lines.join(' ').split(/ +/)).to.deep.equal(['Warning:', ...text]);
      expect(lines.filter((line) => line.length > columns)).to.deep.equal([]);
      expect(lines.slice(1).filter((line) => !line.startsWith('    '))).to.deep.equal([]);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it("keeps a command of quorate's on one line, wherever it falls", () => {
    for (let words = 1; words < 30; words++) {
      const lines = wrapFix(`${'so '.repeat(words)}run quorate apply replace -e member=etcd-3 and wait.`, 80);
      expect(lines.join('\n')).to.include('quorate apply replace -e member=etcd-3');
    }
  });

  it('breaks a long command so that a shell reads the same words', async () => {
    const args = ['/var/lib/etcd/a-long-directory', "'two words in quotes that stay together'", 'x'.repeat(50), 'end'];
    const [prose, ...command] = wrapFix(`Show it: printf %s. ${args.join(' ')}`, 80);
    expect([prose, command.length]).to.deep.equal(['  → Show it:', 3]);
    const { stdout } = await run('sh', ['-c', command.join('\n')]);
    expect(stdout).to.equal(`${args.join('.').replaceAll("'", '')}.`);
  });

  it('fits 80 columns with the long host names of a cloud, and drops no cell', () => {
    const rename = (data) =>
      JSON.parse(JSON.stringify(data).replace(/etcd-(\d)\b/g, 'ip-10-0-143-12$1.us-east-2.compute.internal'));
    const text = render(80, rename(plan), rename(status));
    expectToFit(text);
    for (const cell of ['3.5.16', '20 MB', 'e33638d3b94e9012', 'https://192.0.2.12:2380', '2027-12-02', '2 / 2'])
      expect(text).to.include(cell);
  });

  it('follows COLUMNS', () => {
    const longest = (columns) =>
      Math.max(
        ...render(columns)
          .split('\n')
          .map((line) => line.length),
      );
    expect(longest(64)).to.be.within(60, 64);
    expect(longest(120)).to.be.within(100, 120);
  });

  it('names the phases of a long plan, in text and in Markdown, and numbers the steps through them', () => {
    const phases = phasesOf(plan.steps);
    expect(phases.map(({ title }) => title)).to.include.members([
      'Join etcd-1',
      'Join etcd-4',
      'Stop trusting the old CA',
    ]);
    expect(phases.flatMap(({ first, steps }) => steps.map((_, i) => first + i))).to.deep.equal(
      plan.steps.map((_, i) => i + 1),
    );
    expect(render(80)).to.include('\n\n  Join etcd-4\n');
    expect(planMarkdown(plan, status)).to.include('#### Join etcd-4');
  });

  it('gives no heading to a short plan, or to one that an earlier release saved', () => {
    for (const steps of [plan.steps.slice(0, 9), plan.steps.map(({ phase, ...step }) => step)])
      expect(phasesOf(steps)).to.deep.equal([{ title: undefined, first: 1, steps }]);
  });
});
