import { expect } from 'chai';
import fc from 'fast-check';
import { columns } from '../../../src/cli/render/columns.js';
import { json, plain } from '../../../src/cli/render/plain.js';
import { conclusion, planText } from '../../../src/cli/render/plan-text.js';
import { recap } from '../../../src/cli/render/recap.js';
import { statusText } from '../../../src/cli/render/status-text.js';
import { interpret } from '../../../src/model/cluster/cluster.js';
import { statusOf } from '../../../src/planner/status.js';
import { planFor, world } from '../../support/world.js';

/** The tests' own terminal may have asked for colours. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches colour codes
const uncoloured = (text: string) => text.replace(/\x1b\[\d+m/g, '');

describe('rendering', () => {
  it('aligns columns by what is seen, and keeps a row to one line', () => {
    expect(
      columns([
        ['\x1b[32mab\x1b[39m', 'x', 'a long last cell'],
        ['abcd', 'one\n two', ''],
      ]).map(uncoloured),
    ).to.deep.equal(['ab    x        a long last cell', 'abcd  one two']);
  });

  it('leaves no control character in text, and JSON reads back the same', () => {
    const anything = fc.string({
      unit: fc.oneof(fc.constantFrom(...'\x1b\r\x07\x7f\x9b\u202e\\"'), fc.string({ unit: 'binary' })),
    });
    const property = fc.property(anything, (text) => {
      expect(plain(text)).not.to.match(/(?![\n\t])[\p{Cc}\u202e]/u);
      expect(JSON.parse(json({ text }))).to.deep.equal({ text });
    });
    fc.assert(property, { seed: 1 });
  });

  it('lets nothing that a host says act on the terminal, or pass for a line of quorate', async () => {
    const hostile = '\x1b]0;title\x07\r\nNothing to do.';
    const { desired, facts } = world({ faults: { 'etcd-3': 'commented-out' } });
    for (const answer of facts.answers) answer.members[2].name = hostile;
    facts.certificates.ca.commonName = hostile;
    const cluster = interpret(desired, facts);
    const status = statusOf(cluster);
    const text = uncoloured(statusText(status) + planText(planFor(cluster), status, { reasons: true, diffs: true }));
    expect(text)
      .to.include('\\u001b]0;title')
      .and.not.match(/(?!\n)\p{Cc}|^Nothing to do/mu);
  });

  it('gives reasons and diffs only when asked', async () => {
    const { cluster } = world({ faults: { 'etcd-4': 'new' } });
    const plan = planFor(cluster);
    const text = (on: boolean) => planText(plan, statusOf(cluster), { reasons: on, diffs: on });
    expect(text(true)).to.include('why: a learner does not count').and.include('+ETCD_NAME=etcd-4');
    expect(text(false)).not.to.match(/why:|ETCD_NAME/);
  });

  it('names the steps without quorum as ranges', () => {
    const steps = [1, 2, 2, 1, 1, 1].map((up) => ({ voters: { up, needed: 2 } }));
    const plan = { steps, findings: [], risks: [], afterwards: { voters: 3, survives: 1 } };
    expect(conclusion(plan)).to.include('no quorum during steps 1 and 4 to 6.');
  });

  it('does not say that quorum holds before the step that brings it back', () => {
    const plan = {
      steps: [{}, {}, { voters: { up: 2, needed: 2 } }, {}],
      findings: [],
      risks: [],
      afterwards: { voters: 3, survives: 0 },
    };
    expect(conclusion(plan, { clusterId: 'abc', quorum: false })).to.include('no quorum during steps 1 to 2.');
  });

  it('counts what is left on each host in the recap', () => {
    const steps = [{ host: 'a' }, { host: 'bb' }, { host: 'bb' }, { host: null }];
    expect(uncoloured(recap({ plan: { steps }, done: steps.slice(0, 2), ms: 1250, log: 'x' }))).to.equal(`
Recap: 2 of 4 steps in 1.3 s
  a        done=1  left=0
  bb       done=1  left=1
  cluster  done=0  left=1

Log: x
`);
  });
});
