// A quick sample of the random sequences in test/sequences, and proof that their referee would notice a bad plan.

import { expect } from 'chai';
import { generate } from '../sequences/generate.js';
import { loadProduct } from '../sequences/product.js';
import { playSequence } from '../sequences/sequence.js';
import { wholeSequence } from '../sequences/whole.js';

const SEED = 1;
const SAMPLE = 150;

const product = await loadProduct();

const on = (host, event) => ({ host, event });
const restore = { playbook: 'restore', vars: { snapshot: 'etcd.db' } };
const step = (kind, host, params = {}) => ({ kind, host, summary: kind, risks: [], params: { host, ...params } });

function sequenceOf(moves, patroni = false) {
  const beginning = { members: 3, masters: 1, keyHolders: 3, version: '3.5.16', patroni };
  return { beginning, moves, firstTry: { playbook: 'converge' } };
}

function expectToPass(sequence, replay = '') {
  const { failure, story } = playSequence(product, sequence);
  if (failure) expect.fail([failure.message, replay, ...story.lines].join('\n'));
}

/** The moves pass as they are, and fail once `spoil` has had its way with each plan of the playbook. */
function catches(what, { moves, playbook, spoil, failure, patroni = false }) {
  it(`catches ${what}`, () => {
    expectToPass(sequenceOf(moves, patroni));
    const plan = (name, ...rest) => {
      const made = product.plan(name, ...rest);
      return [playbook].flat().includes(name) ? { ...made, ...spoil(made) } : made;
    };
    expect(playSequence({ ...product, plan }, sequenceOf(moves, patroni)).failure?.kind).to.match(failure);
  });
}

function without(risk, among = (_step) => true) {
  return ({ steps }) => ({
    steps: steps.map((each) => (among(each) ? { ...each, risks: each.risks.filter((one) => one !== risk) } : each)),
  });
}

function refusal(fix) {
  return { steps: [], findings: [{ severity: 'blocker', host: null, message: 'Refused', fix }] };
}

describe('random sequences', () => {
  it(`end healthy and do no harm without a risk, for the first ${SAMPLE} of seed ${SEED}`, function () {
    this.timeout(120_000);
    for (let number = 0; number < SAMPLE; number++) {
      expectToPass(
        wholeSequence(SEED, number),
        `node --import=tsx test/sequences/run.ts --seed ${SEED} --only ${number}`,
      );
    }
  });

  for (const [what, seed, number] of [
    ['a retired member has no data to take a snapshot from', 101, 1561],
    ['a restore fences a temporary voter', 101, 4115],
    ['an unknown member is replaced under a CORRUPT alarm', 101, 4768],
    ['a learner is corrupt', 102, 2146],
    ['the only member of a bootstrap is lost', 102, 3683],
    ['an old disk brings back a temporary voter', 103, 1618],
    ['a learner that never started has a new address during a change of CA', 104, 1612],
    ['a recovery that has forced its seed is resumed beside another forced member', 105, 3934],
    ['a member that is owed a restart makes quorum with one that starts', 104, 3317],
    ['the same happens after a temporary voter', 107, 1728],
    ['the intent of a temporary voter is damaged and set aside', 108, 3527],
    ['the seed of a restore is retired before it starts', 108, 1818],
    ['the seed of a restore is listed as broken, has moved, and has no CA key', 108, 3978],
    ['the only member has moved and is retired', 108, 4667],
    ['a forced member without learners takes back those that it evicted', 102, 2062],
    ["the seed of a restore has another cluster's certificates", 104, 4283],
    ['all members have moved, and one gets its address back', 106, 691],
    ['a dead member can be removed only after a new CA has brought back quorum', 106, 2411],
    ['the only member has moved and is listed as broken', 106, 4835],
    ['a retired voter is down, and another is to be replaced', 203, 328],
  ])
    it(`end well where ${what}`, () => expectToPass(generate(seed, number)));

  for (const [what, seed, number] of [
    ['quorum is lost halfway through a downgrade', 201, 317],
    ['the seed of a restore has a fatal setting, and moves', 201, 1670],
    ['the last member in reach is retired', 201, 929],
    ['a note is damaged during a downgrade', 201, 2160],
    ['a member that a recovery left behind still shows a downgrade', 202, 2436],
    ['four of five members have moved, and one of them has an old list', 202, 2085],
  ])
    it(`end well where ${what}`, () => expectToPass(wholeSequence(seed, number)));

  it('replay alike', () => {
    const story = () => playSequence(product, generate(SEED, 7)).story.lines;
    expect(story()).to.deep.equal(story());
  });
});

describe('the referee of sequences', () => {
  catches('a restore without data-loss', {
    moves: [restore],
    playbook: 'restore',
    spoil: without('data-loss'),
    failure: /at fence-member without/,
  });

  catches('a step that leans on the risk of other steps', {
    moves: [on('h2', 'is powered off'), restore],
    playbook: 'restore',
    spoil: ({ steps }) => ({ steps: [...steps, step('stop-member', 'h1')] }),
    failure: /quorum is lost at stop-member/,
  });

  catches('lost writes', {
    moves: [on('h2', 'is powered off'), restore],
    playbook: 'restore',
    spoil: without('data-loss', ({ kind }) => kind !== 'fence-member'),
    failure: /write.* without data-loss/,
  });

  catches('a second cluster', {
    moves: [on('h2', 'is powered off'), on('h3', 'is powered off'), restore],
    playbook: 'restore',
    spoil: without('unfenced'),
    failure: /two clusters/,
  });

  catches('a step on the other cluster', {
    moves: [on('h4', 'is given to the other cluster'), { playbook: 'restart' }],
    playbook: 'restart',
    spoil: () => ({ steps: [step('stop-member', 'h4')] }),
    failure: /the other cluster is touched/,
  });

  catches('a restart without quorum to spare', {
    moves: [on('h3', 'is powered off'), { playbook: 'restart' }],
    playbook: 'restart',
    spoil: without('downtime'),
    failure: /quorum is lost at restart-member/,
  });

  catches('a declared setting that is never applied', {
    moves: [on('h1', 'and all others are to have a setting')],
    playbook: 'converge',
    spoil: () => ({ steps: [] }),
    failure: /lack a declared setting/,
  });

  catches('a data directory that is changed without its data', {
    moves: [on('h2', 'is to have its data on another disk'), { playbook: 'reconfigure' }],
    playbook: 'reconfigure',
    spoil: ({ steps }) => ({ steps: steps.map((each) => ({ ...each, kind: 'change-settings' })) }),
    failure: /started in another directory/,
  });

  catches('a reboot of a host whose unit is disabled', {
    moves: [on('h2', 'has its unit disabled'), { playbook: 'reboot' }],
    playbook: 'reboot',
    spoil: () => ({ findings: [], steps: [{ ...step('reboot-host', 'h2'), voters: { up: 2, needed: 2 } }] }),
    failure: /does not start at boot/,
  });

  catches('a restart beyond --limit', {
    moves: [{ playbook: 'restart', vars: { limit: ['h2'] } }],
    playbook: 'restart',
    spoil: ({ steps }) => ({ steps: steps.map((each) => ({ ...each, host: 'h3' })) }),
    failure: /beyond --limit/,
  });

  catches('a restart under a Patroni that is not paused', {
    patroni: true,
    moves: [{ playbook: 'restart' }],
    playbook: 'restart',
    spoil: ({ steps }) => ({ steps: steps.filter(({ kind }) => kind !== 'pause-patroni') }),
    failure: /neither paused nor warned of/,
  });

  catches('a Patroni that is never resumed', {
    patroni: true,
    moves: [{ playbook: 'restart', stop: { at: 0.5 } }],
    playbook: ['converge', 'abandon'],
    spoil: () => ({ steps: [] }),
    failure: /Patroni is left paused/,
  });

  catches('work that is left open', {
    moves: [{ playbook: 'redeploy-ca' }],
    playbook: 'redeploy-ca',
    spoil: ({ steps }) => ({ steps: steps.filter(({ kind }) => kind === 'write-intent' && steps.length > 5) }),
    failure: /reports success and leaves the intent/,
  });

  catches('an empty plan for a cluster that is not well', {
    moves: [on('h2', 'has its etcd stopped')],
    playbook: 'converge',
    spoil: () => ({ steps: [] }),
    failure: /nothing to do, though a wanted host does not serve/,
  });

  catches('advice that makes no sense', {
    moves: [],
    playbook: 'converge',
    spoil: () => refusal('Think again.'),
    failure: /advice cannot be followed/,
  });

  catches('advice that points back', {
    moves: [],
    playbook: 'converge',
    spoil: () => refusal('Run quorate apply recover-quorum'),
    failure: /advice leads nowhere/,
  });
});
