// Members that are set up in ways of their own, which no job may undo in silence.
import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { ipOf, movedIpOf, planFor, world } from '../support/world.js';

/** The plan for a cluster in which `host` has these settings in its files and, unless `live` is given, in its process. */
function planWith(host, settings, { playbook = 'converge', live = undefined, ...spec } = {}) {
  const { desired, facts } = world(spec);
  const { etcd, disks } = facts.hosts.find(({ name }) => name === host);
  if (live) etcd.liveSettings = etcd.settings;
  if (settings['data-dir']) disks[settings['data-dir']] = disks[etcd.settings['data-dir']];
  etcd.settings = { ...etcd.settings, ...settings };
  const variable = ([name, value]) => `ETCD_${name.toUpperCase().replaceAll('-', '_')}=${value}\n`;
  etcd.files.find(({ syntax }) => syntax === 'env').text = Object.entries(etcd.settings).map(variable).join('');
  return planFor(interpret(desired, facts), playbook);
}

const changesOf = ({ steps }, kind) => steps.find((step) => step.kind === kind).params.changes;
const blockers = ({ findings }) =>
  findings.filter(({ severity }) => severity === 'blocker').map(({ message }) => message);

describe('a member with a setup of its own', () => {
  it('keeps its unix socket when its address changes', () => {
    const listening = (ip) => `https://${ip}:2379,unix:///run/etcd/etcd.sock`;
    const plan = planWith(
      'etcd-2',
      { 'listen-client-urls': listening(ipOf('etcd-2')) },
      { faults: { 'etcd-2': 'moved' } },
    );
    expect(changesOf(plan, 'edit-config')['listen-client-urls']).to.equal(listening(movedIpOf('etcd-2')));
  });

  it('keeps its directories when it is replaced, and the plan names the tuning that it loses', () => {
    const directories = { 'data-dir': '/ssd/etcd', 'wal-dir': '/fast/wal' };
    const plan = planWith(
      'etcd-2',
      { ...directories, 'log-level': 'debug' },
      { playbook: 'replace', vars: { member: 'etcd-2' } },
    );
    expect(changesOf(plan, 'write-config')).to.include(directories);
    expect(plan.findings.find(({ code }) => code === 'tuning-replaced').message).to.match(/loses its own log-level$/);
  });

  for (const [settings, fault] of [
    [{ 'auth-token': 'jwt' }, 'lacks a sign-method or a key'],
    [{ 'auth-token': 'simpel' }, 'neither simple nor jwt'],
    [{ 'listen-metrics-urls': 'http://0.0.0.0:22' }, 'port 22, which another program has'],
  ]) {
    it(`is not restarted on ${JSON.stringify(settings)}, which a rehearsal would pass`, () => {
      expect(blockers(planWith('etcd-2', settings, { playbook: 'restart', live: true })).join()).to.include(fault);
    });
  }
});
