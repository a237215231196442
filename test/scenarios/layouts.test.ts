import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { addEnv, envName, removeEnv } from '../../src/platforms/config/env.js';
import { rebuildWorld } from '../support/rebuild-world.js';
import { idOf, ipOf, planFor, type Spec } from '../support/world.js';
import { DATA_DIR } from '../support/world-parts.js';

/** A world whose members have these settings, in their facts and in their files alike. */
function withSettings(spec: Spec, settingsOf: (host: string) => Record<string, string> = () => ({})) {
  const { desired, facts } = rebuildWorld(spec);
  for (const machine of facts.hosts.filter(({ etcd }) => etcd)) {
    const settings = settingsOf(machine.name);
    const [, env] = machine.etcd.files;
    for (const [name, value] of Object.entries(settings))
      env.text = addEnv(removeEnv(env.text, envName(name)), envName(name), value);
    const old = machine.etcd.settings.name;
    Object.assign(machine.etcd.settings, settings);
    if (settings['data-dir']) machine.disks[settings['data-dir']] = machine.disks[DATA_DIR];
    for (const member of facts.answers.flatMap(({ members = [] }) => members))
      if (member.name === old) member.name = machine.etcd.settings.name;
  }
  const machine = (name: string) => facts.hosts.find((each) => each.name === name);
  const plan = (playbook = 'converge') => planFor(interpret(desired, facts), playbook);
  return { machine, plan, facts };
}

const JOINING: Spec = { faults: { 'etcd-7': 'new' } };
const paramsOf = (plan, kind: string) => plan.steps.find((step) => step.kind === kind).params;
const blockers = ({ findings }) =>
  findings.flatMap(({ severity, message, fix }) => (severity === 'blocker' ? [message, fix] : [])).join('\n');

describe("a joiner's name", () => {
  for (const nameOf of [
    (host) => `etcd-${ipOf(host)}`,
    (host) => ipOf(host),
    (host) => `ip-${ipOf(host).replaceAll('.', '-')}`,
    (host) => `member${ipOf(host).split('.')[3]}`,
    (host) => `prod-${host}`,
  ]) {
    it(`follows the rule of ${nameOf('etcd-1')}`, () => {
      const plan = withSettings(JOINING, (host) => ({ name: nameOf(host) })).plan();
      expect(paramsOf(plan, 'write-config').changes.name).to.equal(nameOf('etcd-7'));
    });
  }

  it('is the next number where members are only counted', () => {
    const plan = withSettings(JOINING, (host) => ({ name: `infra${host.at(-1)}` })).plan();
    expect(paramsOf(plan, 'write-config').changes.name).to.equal('infra4');
  });
});

describe("a joiner's paths", () => {
  it('are its own where they are named after the member, and are all made', () => {
    const { plan, machine } = withSettings(JOINING, (host) => ({
      'data-dir': `/srv/${host}/data`,
      'wal-dir': `/fast/wal/${host}`,
      'log-outputs': `stderr,/var/log/etcd/${host}.log`,
      'discovery-srv': 'example.com',
    }));
    machine('etcd-1').etcd.paths = ['/srv/work'];
    expect(paramsOf(plan(), 'write-config').changes).to.include({
      'data-dir': '/srv/etcd-7/data',
      'wal-dir': '/fast/wal/etcd-7',
      'log-outputs': 'stderr,/var/log/etcd/etcd-7.log',
      'discovery-srv': '',
    });
    expect(paramsOf(plan(), 'prepare-host').dirs).to.deep.include.members([
      ['/fast/wal', '/fast/wal'],
      ['/var/log/etcd/etcd-7.log', '/var/log/etcd/etcd-1.log'],
      ['/srv/work', '/srv/work'],
    ]);
    expect(JSON.stringify(plan().steps.map(({ diffs }) => diffs))).not.to.include('DISCOVERY');
  });

  it("stay where all members share one that only looks like a member's name", () => {
    const { plan } = withSettings(JOINING, () => ({ 'data-dir': '/etcd-1/data' }));
    expect(paramsOf(plan(), 'write-config').changes).not.to.have.property('data-dir');
  });

  it('are refused where its wal-dir is a mount point', () => {
    const { plan, machine } = withSettings(JOINING, () => ({ 'wal-dir': '/wal' }));
    Object.assign(machine('etcd-7').disks[DATA_DIR], { walDir: '/wal', walIsMount: true });
    expect(blockers(plan())).to.include('/wal is a mount point');
  });
});

describe('data that cannot be located', () => {
  const HIDDEN = {
    'a link that leads nowhere': (machine) => (machine.disks[DATA_DIR].brokenLink = DATA_DIR),
    'is not mounted': (machine) => (machine.disks[DATA_DIR].missingMount = '/mnt'),
    'lacks /etc/etcd/etcd.conf': (machine) => (machine.etcd.missingFile = '/etc/etcd/etcd.conf'),
  };
  const TRACES = {
    'but no WAL': (machine) => Object.assign(machine.disks[DATA_DIR], { used: true, dbBytes: 2e7 }),
    "etcd's data in /old.etcd": (machine) => (machine.disks[DATA_DIR].dataBeside = '/old.etcd'),
  };
  const ALL_WIPED: Spec = { faults: { 'etcd-1': 'wiped', 'etcd-2': 'wiped', 'etcd-3': 'wiped' } };

  for (const [message, hide] of Object.entries(HIDDEN)) {
    it(`is no reason to remove a member: ${message}`, () => {
      const { plan, machine } = withSettings({ faults: { 'etcd-3': 'wiped' } });
      hide(machine('etcd-3'));
      expect(blockers(plan())).to.include('etcd-3 is unknown').and.include(message);
      expect(plan().steps).to.deep.equal([]);
    });
  }

  for (const [message, hide] of Object.entries({ ...HIDDEN, ...TRACES })) {
    it(`is never bootstrapped over: ${message}`, () => {
      const { plan, machine } = withSettings(ALL_WIPED);
      expect(blockers(plan('bootstrap'))).to.equal('');
      hide(machine('etcd-3'));
      for (const playbook of ['bootstrap', 'converge']) expect(blockers(plan(playbook))).to.include(message);
      expect(plan('bootstrap').steps).to.deep.equal([]);
    });
  }

  it('lets a restore set aside a database that has lost its WAL, as its advice says', () => {
    const { plan, machine } = withSettings(ALL_WIPED);
    for (const host of ['etcd-1', 'etcd-3']) TRACES['but no WAL'](machine(host));
    expect(blockers(plan('restore'))).to.equal('');
    expect(plan('restore').afterwards.voters).to.equal(3);
  });

  it('is not started afresh where the settings lead elsewhere', () => {
    const { plan, machine } = withSettings({ faults: { 'etcd-3': 'stopped' } });
    machine('etcd-3').etcd.settings['data-dir'] = '/default.etcd';
    expect(blockers(plan())).to.include(`has its data in ${DATA_DIR}, but its settings lead to /default.etcd`);
  });
});

describe('a layout that is not understood', () => {
  it('is not replaced, as its host could not join again', () => {
    const { plan, machine } = withSettings({ faults: { 'etcd-3': 'stopped' }, vars: { member: 'etcd-3' } });
    Object.assign(machine('etcd-3'), { etcd: undefined, unrecognised: 'etcd.service runs /opt/start' });
    expect(blockers(plan('replace'))).to.include('/opt/start');
  });
});

describe('configs and certificates that have moved to DNS names', () => {
  const moved = (fault, caKeyOn = ['etcd-1']) => {
    const faults = { 'etcd-1': fault, 'etcd-2': fault, 'etcd-3': fault };
    const state = withSettings({ faults, caKeyOn }, (host) => ({
      'initial-advertise-peer-urls': `https://${host}:2380`,
      'advertise-client-urls': `https://${host}:2379`,
    }));
    const members = Object.keys(faults).map((name) => ({
      ...{ id: idOf(name), name, learner: false },
      ...{ peerUrls: [`https://${ipOf(name)}:2380`], clientUrls: [] },
    }));
    for (const { name } of members) state.machine(name).disks[DATA_DIR].stored = { members, removed: [] };
    for (const certificate of Object.values(state.facts.certificates)) certificate.ips = [];
    return state.plan();
  };
  const hostsOf = (plan, kind) => plan.steps.filter((step) => step.kind === kind).map(({ host }) => host);

  for (const fault of ['unresponsive', 'stopped']) {
    it(`get certificates that cover the stored addresses too, and then their new URLs: ${fault}`, () => {
      const plan = moved(fault);
      expect([blockers(plan), plan.risks]).to.deep.equal(['', []]);
      expect(paramsOf(plan, 'issue-certificates').orders[0].hosts).to.deep.equal(['etcd-1', ipOf('etcd-1')]);
      expect(hostsOf(plan, 'update-member')).to.have.members(['etcd-1', 'etcd-2', 'etcd-3']);
    });
  }

  it('are simply started where nothing can be signed, as the stored list may be stale', () => {
    const plan = moved('stopped', []);
    expect([blockers(plan), plan.risks, hostsOf(plan, 'start-member').length]).to.deep.equal(['', [], 3]);
  });
});

describe('a WAL in a directory of its own', () => {
  it('is set aside by a restore', () => {
    const plan = withSettings({}, () => ({ 'wal-dir': '/fast/wal' })).plan('restore');
    expect(blockers(plan)).to.equal('');
    const asides = plan.steps.filter(({ kind }) => kind === 'set-aside-data').map(({ summary }) => summary);
    expect(asides).to.deep.equal(Array(3).fill(`rename ${DATA_DIR}/member and /fast/wal aside`));
  });
});
