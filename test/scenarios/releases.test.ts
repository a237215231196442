import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { statusOf } from '../../src/planner/status.js';
import { editedFiles } from '../../src/steps/support/member-config.js';
import { idOf, planFor, world } from '../support/world.js';
import { plans } from './outcome.js';

const BINARY = '/usr/bin/etcd';

// Each of these changes the facts of a world.
const all =
  (...tweaks) =>
  (machine, facts) => {
    for (const tweak of tweaks) tweak(machine, facts);
  };
const archive = (version) => (_, facts) => {
  const entries = { etcd: 'etcd', etcdctl: 'etcdctl', etcdutl: 'etcdutl' };
  facts.operator = { archive: { path: `/tmp/etcd-v${version}.tar.gz`, version, arch: 'x86_64', entries, sha256: '' } };
};
const settings = (changes) => (_, facts) => {
  for (const machine of facts.hosts.filter(({ etcd }) => etcd)) {
    machine.etcd.files = editedFiles(machine.etcd, machine, { renames: {}, changes });
    machine.etcd.settings = { ...machine.etcd.settings, ...changes };
  }
};
const stores = (found) => (_, facts) => {
  for (const machine of facts.hosts.filter(({ etcd }) => etcd))
    machine.stores = { v2Keys: [], strayMembers: [], ...found };
};
const installed = (host, version) => (machine) => {
  machine(host).programs[BINARY] = version;
};
const runs = (host, version) =>
  all(installed(host, version), (_, facts) => {
    facts.answers.find((answer) => answer.host === host).version = version;
  });
const downgrading = (version) => (_, facts) => {
  for (const answer of facts.answers) answer.downgradeTo = `${version}.0`;
};
const edits = (plan, host) =>
  plan.steps.filter((step) => step.host === host && step.kind.endsWith('-config')).map(({ params }) => params.changes);

function upgrade(name, from, to, tweak, outcome, spec = {}) {
  plans(
    `upgrade/${name}`,
    { version: from, ...spec },
    { playbook: 'upgrade', tweak: all(archive(to), ...tweak), ...outcome },
  );
}

function downgrade(name, from, to, tweak, outcome, spec = {}) {
  plans(
    `downgrade/${name}`,
    { version: from, ...spec },
    { playbook: 'downgrade', tweak: all(archive(to), ...tweak), ...outcome },
  );
}

describe('an upgrade to another minor version', () => {
  upgrade('below-the-floor-of-3.6', '3.5.20', '3.6.18', [], { blocked: /every member on 3\.5\.32 or later/ });
  upgrade('one-below-the-floor-of-3.7', '3.6.18', '3.7.5', [runs('etcd-2', '3.6.10')], {
    blocked: /3\.6\.11 or later.*: etcd-2 has 3\.6\.10\n/,
  });
  upgrade(
    'v2-api-and-keys',
    '3.5.32',
    '3.6.18',
    [settings({ 'enable-v2': 'true' }), stores({ v2Keys: ['/coreos.com'] })],
    {
      blocked: /serves the v2 API.*holds \/coreos\.com/s,
    },
  );
  upgrade(
    'v2-keys-given-up',
    '3.5.37',
    '3.6.18',
    [settings({ 'v2-deprecation': 'write-only-skip-check' }), stores({ v2Keys: ['/old'] })],
    {
      risks: ['data-loss'],
    },
  );
  upgrade(
    'removed-member-in-the-database',
    '3.5.37',
    '3.6.18',
    [stores({ strayMembers: [{ id: idOf('etcd-9'), stored: 'member' }] })],
    {
      blocked: /still lists the removed member/,
    },
  );
  upgrade(
    'raft-snapshot-and-successors',
    '3.6.18',
    '3.7.5',
    [settings({ 'snapshot-count': '5000', 'experimental-memory-mlock': 'true' }), stores({ v2Requests: 'own' })],
    {
      check: (plan) =>
        expect(edits(plan, 'etcd-2')).to.deep.equal([
          { 'snapshot-count': '1' },
          { 'snapshot-count': '5000' },
          { 'experimental-memory-mlock': '', 'memory-mlock': 'true' },
        ]),
    },
  );
  upgrade('own-v2-requests-do-not-trouble-3.6', '3.5.37', '3.6.18', [stores({ v2Requests: 'own' })], {
    never: ['await-raft-snapshot'],
    steps: ['await-cluster-version'],
  });
  upgrade(
    'installed-by-hand-too-soon',
    '3.6.18',
    '3.7.5',
    [stores({ v2Requests: 'own' }), installed('etcd-2', '3.7.1')],
    {
      blocked: /Put etcd 3\.6\.18 back/,
    },
  );
  upgrade(
    'declared-setting-goes',
    '3.6.18',
    '3.7.5',
    [],
    { blocked: /you can declare `memory-mlock: true`/ },
    { hostVars: { 'etcd-1': { etcd_settings: { 'experimental-memory-mlock': 'true' } } } },
  );
  upgrade('resumed', '3.6.18', '3.7.5', [runs('etcd-2', '3.7.5')], {
    steps: ['restart-member etcd-3', 'restart-member etcd-1', 'await-cluster-version'],
    never: ['restart-member'],
  });
  upgrade('beyond-the-table', '3.7.5', '3.8.0', [], { warns: /knows nothing of etcd 3\.8/ });
});

describe('a downgrade', () => {
  downgrade('one-minor', '3.7.5', '3.6.18', [], {
    steps: [
      'save-snapshot',
      'start-downgrade',
      'restart-member',
      'restart-member',
      'restart-member etcd-1',
      'end-downgrade',
    ],
  });
  downgrade('two-minors', '3.7.5', '3.5.37', [], { blocked: /Downgrade to 3\.6 first/ });
  downgrade('no-protocol', '3.5.37', '3.4.45', [], { blocked: /no protocol for going back/ });
  downgrade('forwards', '3.6.18', '3.7.5', [], { blocked: /work of upgrade/ });
  downgrade('of-half-an-upgrade', '3.4.23', '3.4.23', [runs('etcd-2', '3.5.16')], {
    steps: ['restart-member etcd-2'],
    never: ['start-downgrade', 'restart-member'],
  });
  it('of an upgrade that stopped before the last restart never starts the later release', () => {
    const { desired, facts } = world({ version: '3.4.23' });
    const machine = (host) => facts.hosts.find(({ name }) => name === host);
    const stopped = [runs('etcd-2', '3.5.37'), runs('etcd-3', '3.5.37'), installed('etcd-1', '3.5.37')];
    all(archive('3.4.23'), ...stopped)(machine, facts);
    machine('etcd-1').owed = { etcd: {} };
    const { steps } = planFor(interpret(desired, facts), 'downgrade');
    const onLast = steps.filter(({ host, kind }) => host === 'etcd-1' && kind !== 'save-snapshot');
    expect(onLast.map(({ kind }) => kind)).to.deep.equal(['install-release', 'restart-member']);
  });
  it('that etcd has forgotten is still named, with both ways out', () => {
    const { desired, facts } = world({ version: '3.6.18' });
    runs('etcd-2', '3.5.37')((host) => facts.hosts.find(({ name }) => name === host), facts);
    const { fix } = statusOf(interpret(desired, facts)).findings.find(({ code }) => code === 'version-differs');
    expect(fix).to.match(/3\.6\.18: quorate apply upgrade.*3\.5\.37: quorate apply downgrade/s);
  });
  downgrade(
    'two-members',
    '3.7.5',
    '3.6.18',
    [],
    { steps: ['start-temporary-voter', 'start-downgrade', 'end-downgrade', 'stop-temporary-voter'] },
    { members: 2, vars: { etcd_temporary_voter: true } },
  );
  plans(
    'downgrade/abandoned',
    { version: '3.7.5' },
    { playbook: 'abandon', tweak: downgrading('3.6'), steps: ['end-downgrade'] },
  );
  plans(
    'downgrade/gives-way-to-a-join',
    { version: '3.7.5', faults: { 'etcd-4': 'new' } },
    {
      tweak: downgrading('3.6'),
      steps: ['end-downgrade', 'add-member'],
      warns: /is called off/,
    },
  );

  it('that is unfinished needs attention', () => {
    const { desired, facts } = world({ version: '3.7.5' });
    downgrading('3.6')(undefined, facts);
    const { needsAttention, findings } = statusOf(interpret(desired, facts));
    expect(needsAttention).to.equal(true);
    expect(findings.map(({ code }) => code)).to.deep.equal(['unfinished-work', 'ca-key-single']);
  });
});

describe('a joiner of another version', () => {
  const joiner = (name, version, tweak, outcome) =>
    plans(`joiner-version/${name}`, { version, faults: { 'etcd-4': 'new' } }, { tweak: all(...tweak), ...outcome });

  joiner('two-ahead', '3.5.37', [installed('etcd-4', '3.7.5')], { blocked: /straight to 3\.7\.5/ });
  joiner('below-its-floor', '3.5.20', [installed('etcd-4', '3.6.18')], { blocked: /3\.5\.32 or later/ });
  joiner('v2-keys', '3.5.37', [installed('etcd-4', '3.6.18'), stores({ v2Keys: ['/old'] })], {
    blocked: /holds \/old/,
  });
  joiner('v2-in-the-log', '3.6.18', [installed('etcd-4', '3.7.1'), stores({ v2Requests: 'own' })], {
    blocked: /cannot replay/,
  });
  joiner(
    'gets-successors',
    '3.6.18',
    [installed('etcd-4', '3.7.5'), settings({ 'experimental-memory-mlock': 'true' })],
    {
      check: (plan) =>
        expect(edits(plan, 'etcd-4')[0]).to.include({ 'experimental-memory-mlock': '', 'memory-mlock': 'true' }),
    },
  );
  joiner('copies-the-older-release', '3.6.18', [runs('etcd-1', '3.7.5')], {
    check: ({ steps }) => expect(steps.find(({ kind }) => kind === 'copy-binaries').params.from).to.equal('etcd-2'),
  });
});

describe('a member whose program is older than the cluster version', () => {
  const outgrown = (machine, facts) => {
    installed('etcd-3', '3.6.18')(machine);
    facts.clusterVersion = '3.7';
  };
  const spec = { version: '3.7.5', faults: { 'etcd-3': 'stopped' } } as const;
  plans('upgrade/outgrown-is-not-started', spec, { tweak: outgrown, blocked: /moved on to 3\.7\n.*apply upgrade/ });
  upgrade(
    'outgrown-is-replaced',
    '3.7.5',
    '3.7.5',
    [outgrown],
    { steps: ['install-release etcd-3', 'start-member etcd-3'] },
    spec,
  );
});
