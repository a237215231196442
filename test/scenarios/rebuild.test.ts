import { expect } from 'chai';
import { rebuildWorld } from '../support/rebuild-world.js';
import type { Spec } from '../support/world.js';
import { scenario } from './scenario.js';

const off = (...numbers) => Object.fromEntries(numbers.map((n) => [`etcd-${n}`, 'powered-off']));

function given(spec: Spec, { tweak = (_facts) => {}, ...options } = {}) {
  return () => {
    const state = rebuildWorld(spec, options);
    tweak(state.facts);
    return state;
  };
}

function plans(playbook, name, build, risks, voters, check = (_plan) => {}) {
  scenario(`${playbook}/${name}`, build, {
    playbook,
    check(plan) {
      expect(plan.steps).not.to.be.empty;
      expect([plan.risks, plan.afterwards.voters]).to.deep.equal([risks, voters]);
      check(plan);
    },
  });
}

function refuses(playbook, name, build, message) {
  scenario(`${playbook}/${name}`, build, {
    playbook,
    check: ({ findings, steps }) =>
      expect([findings[0].severity, message.test(findings[0].message), steps]).to.deep.equal(['blocker', true, []]),
  });
}

const hostsOf = (plan, kind) => plan.steps.filter((step) => step.kind === kind).map((step) => step.host);

describe('restore', () => {
  plans(
    'restore',
    'healthy',
    given({ masters: ['master-1'] }),
    ['data-loss'],
    3,
    (plan) => expect(hostsOf(plan, 'restart-client')).to.be.empty,
  );
  plans('restore', 'without-a-bump', given({ masters: ['master-1'] }, { bump: false }), ['data-loss'], 3, (plan) =>
    expect(hostsOf(plan, 'restart-client')).to.deep.equal(['master-1']),
  );
  plans(
    'restore',
    'all-wiped',
    given({ faults: { 'etcd-1': 'wiped', 'etcd-2': 'wiped', 'etcd-3': 'wiped' } }),
    ['data-loss'],
    3,
  );
  plans('restore', 'one-unreachable', given({ faults: off(3) }), ['data-loss'], 2);
  plans('restore', 'two-unreachable', given({ faults: off(2, 3) }), ['data-loss', 'unfenced'], 1);
  refuses(
    'restore',
    'corrupt',
    given({}, { snapshot: { problem: 'its checksum does not match its content' } }),
    /checksum/,
  );
  plans(
    'restore',
    'backup-of-another-cluster',
    given({}, { snapshot: { path: '/backups/quorate-20260101T000000.000Z-abc.db' } }),
    ['data-loss'],
    3,
    (plan) => expect(plan.findings.map(({ code }) => code)).to.include('snapshot-of-other-cluster'),
  );
  refuses('restore', 'no-tool', given({}, { tool: false }), /etcdutl/);
});

describe('recover-quorum', () => {
  const second = (facts) => Object.assign(facts.answers[1], { raftIndex: 950 });
  plans(
    'recover-quorum',
    'two-of-five',
    given({ members: 5, faults: off(3, 4, 5) }, { tweak: second }),
    ['data-loss', 'unfenced'],
    2,
    (plan) => {
      expect(hostsOf(plan, 'force-new-cluster')).to.deep.equal(['etcd-2']);
      expect(plan.steps.slice(0, 2).map((step) => step.kind)).to.deep.equal(['save-snapshot', 'save-snapshot']);
    },
  );
  plans(
    'recover-quorum',
    'others-reinstalled',
    given({ faults: { 'etcd-2': 'reinstalled', 'etcd-3': 'reinstalled' } }),
    ['data-loss'],
    3,
  );
  plans(
    'recover-quorum',
    'others-broken',
    given({ faults: { 'etcd-2': ['stopped', 'broken-wanted'], 'etcd-3': ['stopped', 'broken-wanted'] } }),
    ['data-loss'],
    3,
  );
  plans(
    'recover-quorum',
    'key-lost-too',
    given({ faults: { 'etcd-1': 'reinstalled', 'etcd-2': 'reinstalled' } }),
    ['downtime', 'new-ca', 'data-loss'],
    3,
  );
  refuses('recover-quorum', 'quorum-holds', given({ faults: off(3) }), /has quorum/);
  refuses(
    'recover-quorum',
    'a-start-would-do',
    given({ faults: { ...off(3), 'etcd-2': 'stopped' } }),
    /still have their data/,
  );
});

describe('upkeep', () => {
  plans('restart', 'leader-last', given({ leader: 'etcd-2' }), [], 3, (plan) =>
    expect(plan.steps.at(-1).host).to.equal('etcd-2'),
  );
  plans('restart', 'one-voter-down', given({ faults: off(3) }), ['downtime'], 3);
  plans('defrag', 'one-member', given({ members: 1 }), ['downtime'], 1);
  plans('upgrade', 'one-minor', given({ version: '3.4.23' }), [], 3, (plan) =>
    expect(plan.steps[0].kind).to.equal('save-snapshot'),
  );
  plans(
    'upgrade',
    'to-a-faulty-release',
    given({ version: '3.4.23' }, { archive: { version: '3.5.9' } }),
    [],
    3,
    (plan) => expect(plan.findings.map((finding) => finding.fix).join()).to.include('3.5.20'),
  );
  refuses('upgrade', 'two-minors', given({ version: '3.3.15' }), /straight to/);
  refuses('upgrade', 'backwards', given({}, { archive: { version: '3.4.35' } }), /cannot go back/);
  refuses('upgrade', 'other-architecture', given({}, { archive: { arch: 'aarch64' } }), /archive is for/);
  refuses(
    'bootstrap',
    'unreachable',
    given({ members: 0, faults: { 'etcd-1': 'new', 'etcd-2': ['new', 'no-ssh'] } }),
    /no SSH/,
  );
  plans(
    'bootstrap',
    'from-an-archive',
    given({ members: 0, tls: false, faults: { 'etcd-1': 'new', 'etcd-2': 'new', 'etcd-3': 'new' } }),
    [],
    3,
  );
});

describe('which cluster is meant', () => {
  const blind = { members: 1, faults: { 'etcd-1': 'maintenance', 'etcd-2': 'new', 'etcd-3': 'foreign' } };
  refuses('converge', 'not-a-joiners-while-etcd-cannot-be-seen', given(blind), /maintenance/);
});
