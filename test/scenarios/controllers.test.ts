import { expect } from 'chai';
import { builtInPlaybooks } from '../../src/planner/playbook.js';
import { k0sWorld, openshiftWorld } from '../support/controlled-world.js';
import { idOf, ipOf, planFor } from '../support/world.js';
import { scenario } from './scenario.js';

/** `outcome` is every step's kind, or what a blocker says. */
function plans(name: string, build, outcome: string[] | RegExp, { playbook = 'converge', risks = [] } = {}) {
  scenario(`controllers/${name}`, build, {
    playbook,
    check(plan) {
      const blockers = plan.findings.filter(({ severity }) => severity === 'blocker').map(({ message }) => message);
      if (outcome instanceof RegExp) expect(blockers.join('\n')).to.match(outcome);
      else expect([blockers, plan.risks]).to.deep.equal([[], risks]);
      expect(JSON.stringify(plan.findings).includes('address has changed')).to.equal(name === 'k0s-moved');
      const kinds = plan.steps.map(({ kind }) => kind.replace(/^(k0s|openshift)-/, ''));
      expect(kinds).to.deep.equal(outcome instanceof RegExp ? [] : outcome);
    },
  });
}

const third = (...faults) => ({ faults: { 'etcd-3': faults.length === 1 ? faults[0] : faults } });
const fourth = (...faults) => ({ faults: { 'etcd-4': faults } });

describe('k0s', () => {
  const k0s = (name: string, spec, records, outcome, options?) =>
    plans(`k0s-${name}`, () => k0sWorld(spec, records), outcome, options);
  const RESTART = ['restart-member', 'await'];
  const LEAVE = ['save-snapshot', 'leave'];
  const INSTALL = ['install', 'await', 'void-token'];
  const JOIN = ['give-token', ...INSTALL];

  it('joins an EtcdMember to a member by ID, then by peer address, then by name', () => {
    const records = {
      ...{ 'etcd-1': null, 'etcd-3': {} },
      'etcd-2': { id: idOf('etcd-1'), address: ipOf('etcd-2') },
      renamed: { id: 'abc', address: ipOf('etcd-2') },
    };
    const { rows } = k0sWorld({}, records).cluster;
    expect(rows.map(({ name, record, verdict }) => [name, record?.name, verdict])).to.deep.equal([
      ['etcd-1', 'etcd-2', 'healthy'],
      ['etcd-2', 'renamed', 'healthy'],
      ['etcd-3', 'etcd-3', 'healthy'],
    ]);
  });

  k0s('one-that-has-left', {}, { old: { id: 'abc', address: ipOf('etcd-3'), left: true } }, []);
  k0s('empty-status', {}, { 'etcd-3': {} }, RESTART);
  k0s('empty-status-stopped', third('stopped'), { 'etcd-3': {} }, ['start-member', 'await']);
  k0s('empty-status-retired', third('retired'), { 'etcd-3': {} }, [...RESTART, ...LEAVE, 'stop-member']);
  k0s('empty-status-dead', third('retired', 'powered-off'), { 'etcd-3': {} }, /etcd-3 is unknown/);
  k0s('leftover', {}, { 'etcd-30': {} }, ['delete-leftover']);
  k0s('object-without-member', {}, { 'etcd-9': { id: 'abc', address: '192.0.2.99' } }, /etcd-9 is unknown/);
  k0s('member-without-object', third('commented-out', 'powered-off'), { 'etcd-3': null }, /no EtcdMember names it/);
  k0s('two-objects', {}, { copy: { id: idOf('etcd-3') } }, /one to one/);
  k0s('orphaned', third('commented-out', 'powered-off'), {}, LEAVE, { risks: ['remove'] });
  k0s('reinstalled', third('reinstalled'), {}, [...LEAVE, ...JOIN]);
  k0s('two-join', { faults: { 'etcd-4': 'new', 'etcd-5': 'stale' } }, {}, [
    ...[...JOIN, 'give-token', 'stop-member', 'set-aside-data'],
    ...INSTALL,
  ]);
  k0s('joining', fourth('joining'), {}, ['await']);
  k0s('join-with-a-voter-down', { faults: { 'etcd-3': 'powered-off', 'etcd-4': 'new' } }, {}, /etcd-3 is down/);
  k0s('moved', third('moved'), {}, []);
  k0s('expiring', third('expiring'), {}, ['restart-member', 'await-api']);
  k0s('scaledown-joins-nothing', fourth('new'), {}, [], { playbook: 'scaledown' });
  const member = { vars: { member: 'etcd-3' } };
  const replace = { playbook: 'replace' };
  const CLEAR = ['give-token', ...LEAVE, 'stop-member', 'set-aside-data'];
  k0s('replace', { ...member, ...third('moved') }, {}, [...CLEAR, ...INSTALL], replace);
  k0s('replace-unknown', member, { 'etcd-3': null }, /etcd-3 is unknown/, replace);
  plans('k0s-without-learners', () => k0sWorld({ members: 1, faults: { 'etcd-2': 'new' } }, {}, '1.34.2'), JOIN, {
    risks: ['downtime'],
  });

  const changed = (spec, change) => () => {
    const state = k0sWorld(spec);
    change(state);
    return state;
  };
  const noCommand = ({ desired }) => delete desired.hosts[3].vars.k0s_install_command;
  plans('k0s-no-installer', changed(fourth('new'), noCommand), /none is given/);
  const silent = ({ facts }) =>
    Object.assign(facts.controller, { records: [], silence: { message: 'no API', fix: 'Wait.' } });
  plans('k0s-no-api', changed(third('retired'), silent), /no API/);

  const unit = { path: '/etc/systemd/system/k0scontroller.service', flags: ['enable-worker', 'labels'] };
  const replacing = (name, run, setup, outcome) => {
    const change = ({ desired, facts }) => {
      desired.hosts[2].vars.k0s_install_command = run;
      facts.controller.details.setups = { 'etcd-3': { config: '/etc/k0s/k0s.yaml', unit, ...setup } };
    };
    plans(`k0s-replace-${name}`, changed(member, change), outcome, replace);
  };
  const BY_UNIT = [...CLEAR, 'start-with-token', 'await', 'void-token'];
  const install = (flags) => `k0s install controller ${flags} && k0s start`;
  const WORKER = '--enable-worker --labels=a=b';
  replacing('by-its-unit', undefined, {}, BY_UNIT);
  replacing('flags-dropped', install('--force --enable-worker --token-file /t'), {}, BY_UNIT);
  replacing('without-force', install(`${WORKER} --token-file /t`), {}, BY_UNIT);
  replacing('flags-kept', install(`--force ${WORKER} --token-file=/root/t`), {}, [...CLEAR, ...INSTALL]);
  replacing('by-a-script', 'sh /root/join.sh', {}, [...CLEAR, ...INSTALL]);
  replacing('without-a-token', install(`--force ${WORKER}`), {}, /gives no token/);
  replacing('inline-token', undefined, { unit: { ...unit, inlineToken: true } }, /none is given/);
  replacing('pinned-address', undefined, { peerAddress: '192.0.2.99', apiAddress: '192.0.2.99' }, /pins the address/);
  replacing('broken-config', undefined, { problem: '/etc/k0s/k0s.yaml is not YAML' }, /could not start/);

  const withNode = (node) => changed(third('retired'), ({ facts }) => (facts.controller.details.nodes = [node]));
  const atItsAddress = { name: 'other', addresses: [ipOf('etcd-3')] };
  const WITH_NODE = ['save-snapshot', 'remove-node', 'leave', 'stop-member'];
  plans('k0s-worker', withNode({ name: 'etcd-3', addresses: [], controller: false }), WITH_NODE);
  plans('k0s-worker-renamed', withNode({ ...atItsAddress, controller: true }), WITH_NODE);
  plans('k0s-worker-at-its-address', withNode({ ...atItsAddress, controller: false }), [...LEAVE, 'stop-member']);

  it('removes a member itself only where an older k0s would look for it under another name', () => {
    const records = { 'etcd-3': null, lower: { id: idOf('etcd-3'), address: ipOf('etcd-3') } };
    const overlooked = (version, given = records) =>
      planFor(k0sWorld(third('retired'), given, version).cluster, 'converge').steps[1].params.overlooked;
    expect(['1.34.10', '1.35.4', '1.35.5', '1.36.1'].map((each) => overlooked(each))).to.deep.equal([
      true,
      true,
      undefined,
      undefined,
    ]);
    expect(overlooked('1.35.4', {})).to.equal(undefined);
  });
});

describe('OpenShift 4', () => {
  const openshift = (name: string, spec, details, outcome, options?) =>
    plans(`openshift-${name}`, () => openshiftWorld(spec, details), outcome, options);
  const REMOVE = ['save-snapshot', 'remove-member'];
  const END = ['approve-csr', 'add-member', 'await-member', 'restore-override'];
  const MOVE = [...REMOVE, 'set-override', 'renew-secrets', ...END];
  const downtime = { risks: ['downtime'] };
  const intent = { formatVersion: 1, kind: 'override', earlier: false };

  const csrs = [{ name: 'csr-x', node: 'etcd-3', objection: 'its requestor is admin' }];
  const staleSecrets = ['etcd-3'];
  openshift('moved', third('moved'), { csrs, staleSecrets }, MOVE, downtime);
  const FRESH = [...REMOVE, 'set-override', ...END];
  openshift(
    'moved-from-4.17',
    third('moved'),
    { staleSecrets, signsBetweenRollouts: true },
    ['renew-secrets', ...FRESH],
    downtime,
  );
  openshift('moved-with-fresh-secrets', third('moved'), {}, FRESH, downtime);
  openshift('old-snapshots', {}, { oldSnapshots: ['etcd-1'] }, []);
  openshift('moved-one-of-five', { members: 5, ...third('moved') }, { staleSecrets }, MOVE);
  openshift('resumed', { members: 2, ...third('new') }, { intent }, ['set-override', ...END], downtime);
  openshift('added-by-the-operator', fourth('added'), {}, [
    'set-override',
    'approve-csr',
    'await-member',
    'restore-override',
  ]);
  openshift('override-left-set', {}, { intent }, ['restore-override']);
  openshift('newer-intent', third('moved'), { intent: 'unreadable' }, /newer quorate/);
  openshift('no-quorum', { faults: { 'etcd-2': 'moved', 'etcd-3': 'moved' } }, {}, /no quorum/);
  openshift('retired', third('retired'), {}, /removes only a member that has moved/);
  openshift('replace-healthy', { vars: { member: 'etcd-3' } }, {}, /takes only/, { playbook: 'replace' });
  const twin = () => {
    const state = openshiftWorld(third('moved'));
    state.facts.hosts[0].reach[`${ipOf('etcd-3')}:2380`] = 'open';
    return state;
  };
  plans('openshift-twin-at-the-old-address', twin, /not shown to be dead/);
});

describe('playbooks under a controller', () => {
  const WORKS = { backup: 1, defrag: 3, converge: 0, scaleup: 0, scaledown: 0, abandon: 0 };
  const TESTED_APART = ['replace', 'verify-backup', 'rolling', 'reboot'];
  for (const build of [k0sWorld, openshiftWorld]) {
    it(`${build.name}: all but its own procedures and upkeep are refused, with what to use`, async () => {
      for (const name of builtInPlaybooks().filter((each) => !TESTED_APART.includes(each))) {
        const { steps, findings } = planFor(build({ vars: { dest: '/backup.db' } }).cluster, name);
        expect(steps.length, name).to.equal(WORKS[name] ?? 0);
        expect(findings.length, name).to.equal(name in WORKS && name !== 'backup' ? 0 : 1);
        const said =
          name === 'backup'
            ? /this one lacks\nFor a backup to restore from/
            : /(behind its back|reconfigures no member)\n(?!See docs)/;
        for (const { message, fix } of findings) expect(`${message}\n${fix}`).to.match(said);
      }
    });

    it(`${build.name}: a command rolls only where there is a shell, and a reboot is refused`, () => {
      const outcome = (name) => {
        const { steps, findings } = planFor(build({ vars: { run: 'true' } }).cluster, name);
        const blockers = findings.filter(({ severity }) => severity === 'blocker').map(({ code }) => code);
        return [steps.filter(({ kind }) => kind === 'run-in-turn').length, [...new Set(blockers)]];
      };
      expect(outcome('rolling')).to.deep.equal(build === k0sWorld ? [3, []] : [0, ['owned-elsewhere']]);
      expect(outcome('reboot')).to.deep.equal([0, ['owned-elsewhere']]);
    });

    it(`${build.name}: a backup is tried only where there is a shell`, () => {
      const { cluster } = build({});
      cluster.facts.operator = { snapshot: { path: '/backup.db', bytes: 2e7, sha256: 'ab' } };
      const { steps, findings } = planFor(cluster, 'verify-backup');
      const outcome = [...steps.map(({ kind }) => kind), ...findings.map(({ code }) => code)];
      expect(outcome).to.deep.equal([build === k0sWorld ? 'try-restore' : 'owned-elsewhere']);
    });

    it(`${build.name}: defrag adds no temporary voter`, async () => {
      const { steps, findings } = planFor(
        build({ members: 2, vars: { etcd_temporary_voter: true } }).cluster,
        'defrag',
      );
      expect([steps, findings[0].fix]).to.deep.equal([[], 'Unset etcd_temporary_voter.']);
    });
  }
});
