// What is planned for declared settings, names and data directories, and what is refused.

import { expect } from 'chai';
import { settingsFindings } from '../../src/model/checks/settings.js';
import { rowOf } from '../../src/model/cluster/cluster.js';
import { changed, clusterOf, hostsOf, kindsOf, textOf } from '../support/midway.js';
import { after } from '../support/random-worlds.js';
import { idOf, planFor, world } from '../support/world.js';
import { scenario } from './scenario.js';

const FLAGS = `election-timeout heartbeat-interval quota-backend-bytes snapshot-count auto-compaction-mode enable-v2
  auto-compaction-retention listen-metrics-urls grpc-keepalive-timeout experimental-corrupt-check-time log-level
  unsafe-no-fsync tls-min-version cipher-suites max-request-bytes max-txn-ops raft-read-timeout brand-new`.split(/\s+/);
const DISK = { freeBytes: 8e10, used: false };

/** `vars` are those of every host, with what discovery would have asked because of them. */
function declaring(vars, spec = {}, change = (_site, _facts) => {}) {
  const names = ['etcd-1', 'etcd-2', 'etcd-3', 'etcd-4'];
  const hostVars = Object.fromEntries(names.map((name) => [name, { ...vars, ...spec.hostVars?.[name] }]));
  return changed(clusterOf({ ...spec, hostVars }), (site, facts) => {
    for (const machine of facts.hosts.filter(({ etcd }) => etcd)) {
      const dir = hostVars[machine.name].etcd_data_dir;
      machine.flags = { version: '3.5.16', names: FLAGS };
      if (dir) machine.destination = { dir, disk: { ...DISK }, neededBytes: 2e8, same: false };
    }
    change(site, facts);
  });
}

const withSettings = (etcd_settings, spec?, change?) => declaring({ etcd_settings }, spec, change);

/** As an edit by hand does. With `live`, the process has it too. */
function write({ etcd }, name, value, live = true) {
  if (!live) etcd.liveSettings ??= etcd.settings;
  etcd.settings = { ...etcd.settings, [name]: value };
  etcd.files[1].text += `ETCD_${name.toUpperCase().replaceAll('-', '_')}=${value}\n`;
}

const everywhere = (name, value) => (_, facts) => {
  for (const machine of facts.hosts) write(machine, name, value);
};
const blockersOf = ({ findings }) => findings.filter(({ severity }) => severity === 'blocker');

describe('etcd_settings', () => {
  scenario(
    'settings/three-members',
    () => withSettings({ 'quota-backend-bytes': '8GiB', 'enable-v2': null }, {}, everywhere('enable-v2', 'true')),
    {
      diffs: true,
      check(plan, cluster) {
        expect(hostsOf(plan, 'change-settings')).to.deep.equal(['etcd-2', 'etcd-3', 'etcd-1']);
        expect(plan.steps[0].params.changes).to.deep.equal({ 'quota-backend-bytes': '8589934592', 'enable-v2': '' });
        expect(plan.risks).to.deep.equal([]);
        for (const done of [1, 2, 3])
          expect(planFor(after(cluster, plan.steps.slice(0, done))).steps).to.have.length(3 - done);
      },
    },
  );

  it('leave a member alone that spells the same value otherwise', () => {
    const cluster = withSettings({ 'grpc-keepalive-timeout': '1m' }, {}, everywhere('grpc-keepalive-timeout', '60s'));
    expect(planFor(cluster).steps).to.deep.equal([]);
  });

  it('count a file that differs from the process as drift, but only where it is declared', () => {
    const edited = (site) => write(site('etcd-2'), 'snapshot-count', '5', false);
    const only = { hostVars: { 'etcd-2': { etcd_settings: { 'snapshot-count': '5' } } } };
    const { steps } = planFor(declaring({}, only, edited));
    expect(steps.map(({ host, diffs }) => [host, diffs])).to.deep.equal([['etcd-2', []]]);
    expect(planFor(withSettings({ 'enable-v2': null }, {}, edited)).steps).to.deep.equal([]);
  });

  it('restart a process that still has a setting which its files have lost', () => {
    const cluster = withSettings({ 'enable-v2': null }, {}, (site) => {
      site('etcd-3').etcd.settings['enable-v2'] = 'true';
    });
    const plan = planFor(cluster);
    expect(hostsOf(plan, 'change-settings')).to.deep.equal(['etcd-3']);
    expect(planFor(after(cluster, plan.steps)).steps).to.deep.equal([]);
  });

  it('refuse a bad value that the files have already, and the process has yet to read', () => {
    const cluster = withSettings({ 'quota-backend-bytes': '1000' }, {}, (_, facts) => {
      for (const machine of facts.hosts) write(machine, 'quota-backend-bytes', '1000', false);
    });
    expect(textOf(planFor(cluster))).to.include('would be below the database');
  });

  it('warn of an undeclared edit that the restart brings in', () => {
    const cluster = withSettings({ 'log-level': 'warn' }, {}, (site) =>
      write(site('etcd-2'), 'snapshot-count', '5', false),
    );
    expect(textOf(planFor(cluster))).to.include('etcd-2: Its restart also brings in snapshot-count=5');
  });

  it('mend the value that keeps every member down', () => {
    const faults = { 'etcd-1': 'stopped', 'etcd-2': 'stopped', 'etcd-3': 'stopped' };
    const cluster = withSettings({ 'election-timeout': '1000' }, { faults }, everywhere('election-timeout', '10'));
    expect(kindsOf(planFor(cluster))).to.deep.equal(['change-settings', 'change-settings', 'change-settings']);
  });

  it('cost downtime with one member, or with one of three down', () => {
    for (const spec of [{ members: 1 }, { faults: { 'etcd-3': 'powered-off' } }])
      expect(planFor(withSettings({ 'log-level': 'warn' }, spec)).risks).to.deep.equal(['downtime']);
  });

  it('reach a joiner with its first start, and the old member only once others cover it', () => {
    const plan = planFor(
      withSettings({ 'snapshot-count': '5' }, { members: 1, faults: { 'etcd-2': 'new', 'etcd-3': 'new' } }),
    );
    expect(plan.risks).to.deep.equal([]);
    expect(hostsOf(plan, 'change-settings')).to.deep.equal(['etcd-1']);
    for (const { diffs } of plan.steps.filter(({ kind }) => kind === 'write-config'))
      expect(diffs.map(({ patch }) => patch).join()).to.include('+ETCD_SNAPSHOT_COUNT=5');
  });

  it("block a scale-up if the joiner's are wrong", () => {
    const plan = planFor(withSettings({ 'snapshot-cont': '5' }, { faults: { 'etcd-4': 'new' } }), 'scaleup');
    expect(textOf(plan)).to.include('Did you mean snapshot-count?');
    expect(plan.steps).to.deep.equal([]);
  });

  it('reach every member of a bootstrap, with no restart', () => {
    const blank = {
      members: 0,
      faults: { 'etcd-1': 'new', 'etcd-2': 'new' },
      caKeyOn: [],
      vars: { etcd_archive: 'etcd.tar.gz' },
    };
    const cluster = withSettings({ 'quota-backend-bytes': '4GiB' }, blank);
    const plan = planFor(cluster, 'bootstrap');
    expect(kindsOf(plan)).to.include('found-cluster').and.not.include('change-settings');
    for (const { etcd } of after(cluster, plan.steps).facts.hosts)
      expect(etcd.files[1].text).to.include('ETCD_QUOTA_BACKEND_BYTES=4294967296');
    const hasty = planFor(withSettings({ 'election-timeout': '100' }, blank), 'bootstrap');
    expect(blockersOf(hasty)[0]).to.include({ code: 'setting-invalid', host: 'etcd-1' });
  });

  it('disarm NOSPACE once the quota leaves room, and only then', () => {
    const full = (quota) =>
      withSettings({ 'quota-backend-bytes': quota }, {}, (site, facts) => {
        everywhere('quota-backend-bytes', '20000001')(site, facts);
        for (const answer of facts.answers) answer.alarms = [{ memberId: idOf('etcd-1'), alarm: 'NOSPACE' }];
      });
    for (const playbook of ['converge', 'reconfigure'])
      expect(kindsOf(planFor(full('1GiB'), playbook)).at(-1)).to.equal('disarm-alarm');
    expect(planFor(full('20000001')).steps).to.deep.equal([]);
  });

  for (const [settings, code, text] of [
    [{ 'quota-backend-byte': '1' }, 'setting-unknown', 'no setting of etcd 3.5.16 Did you mean quota-backend-bytes?'],
    [{ snapshot_count: '1' }, 'setting-unknown', 'Did you mean snapshot-count?'],
    [{ ETCD_LOG_LEVEL: 'warn' }, 'setting-unknown', 'Did you mean log-level?'],
    [{ 'corrupt-check-time': '1h' }, 'setting-unknown', 'Did you mean experimental-corrupt-check-time?'],
    [{ 'max-learners': '2' }, 'setting-unknown', '`etcd --help` lists'],
    [{ 'snapshot-cont': null }, 'setting-unknown', 'Did you mean snapshot-count?'],
    [{ constructor: '1' }, 'setting-unknown', 'constructor'],
    [{ 'brand-new': '1' }, 'setting-reserved', 'cannot write the setting brand-new'],
    [{ name: 'x' }, 'setting-reserved', 'Set etcd_member_name instead'],
    [{ 'data-dir': '/x' }, 'setting-reserved', 'Set etcd_data_dir instead'],
    [{ 'initial-cluster': null }, 'setting-reserved', '[new_etcd]'],
    [{ 'listen-peer-urls': 'x' }, 'setting-reserved', 'etcd_ip'],
    [{ 'force-new-cluster': 'true' }, 'setting-reserved', 'quorate apply recover-quorum'],
    [{ 'peer-client-cert-auth': 'false' }, 'setting-reserved', 'whom the member trusts'],
    [{ 'election-timeout': '400' }, 'setting-invalid', 'at least 500'],
    [{ 'heartbeat-interval': '500' }, 'setting-invalid', 'at least 2500'],
    [{ 'election-timeout': '60000' }, 'setting-invalid', 'at most 50000'],
    [{ 'election-timeout': '1s' }, 'setting-invalid', 'a whole number'],
    [
      { 'heartbeat-interval': '10', 'election-timeout': '50' },
      'setting-invalid',
      'Shorten heartbeat-interval on every member first',
    ],
    [{ 'quota-backend-bytes': '10MB' }, 'setting-invalid', 'below the database of 20 MB'],
    [{ 'quota-backend-bytes': '8G' }, 'setting-invalid', 'such as 8GiB'],
    [{ 'max-request-bytes': '10' }, 'setting-invalid', 'would refuse ordinary writes'],
    [{ 'max-txn-ops': '0' }, 'setting-invalid', 'Declare at least 1,'],
    [{ 'grpc-keepalive-timeout': '20' }, 'setting-invalid', 'with its unit'],
    [{ 'log-level': 'warning' }, 'setting-invalid', 'one of debug, info, warn'],
    [{ 'cipher-suites': '$(reboot)' }, 'setting-invalid', 'letters, digits'],
    [
      { 'auto-compaction-mode': 'revision', 'auto-compaction-retention': '1h' },
      'setting-invalid',
      'number of revisions',
    ],
    [{ 'tls-min-version': 'TLS1.3', 'cipher-suites': 'A' }, 'setting-invalid', 'Declare cipher-suites as null'],
    [{ 'listen-metrics-urls': 'http://192.0.2.11:2381' }, 'setting-invalid', 'not one of its addresses'],
    [{ 'listen-metrics-urls': 'http://0.0.0.0:22' }, 'setting-invalid', 'port 22, which is in use'],
    [{ 'listen-metrics-urls': 'http://0.0.0.0:2379' }, 'setting-invalid', 'port 2379, which is in use'],
  ])
    it(`refuse ${JSON.stringify(settings)}`, () => {
      const plan = planFor(withSettings(settings));
      expect(plan.steps).to.deep.equal([]);
      expect(blockersOf(plan)[0]?.code).to.equal(code);
      expect(textOf(plan)).to.include(text);
    });

  it("keep the listener that a pod's probes ask", () => {
    const pod = { files: [{ syntax: 'manifest', path: 'etcd.yaml', text: 'httpGet: {}' }] };
    const faultsOf = (urls) => {
      const cluster = withSettings({ 'listen-metrics-urls': urls });
      const settings = { 'listen-metrics-urls': 'http://127.0.0.1:2381' };
      return settingsFindings(cluster, { row: rowOf(cluster, 'etcd-1'), layout: pod, settings, version: '3.5.16' });
    };
    for (const urls of ['http://0.0.0.0:2381', 'http://192.0.2.11:2381,http://127.0.0.1:2381'])
      expect(faultsOf(urls)).to.deep.equal([]);
    for (const urls of ['http://192.0.2.11:2381', 'http://0.0.0.0:9000', null])
      expect(textOf({ findings: faultsOf(urls) })).to.include('ask http://127.0.0.1:2381');
  });

  it('refuse a flag that etcd would pass over in a config file', () => {
    const cluster = withSettings({ 'raft-read-timeout': '10s' });
    const subject = { row: rowOf(cluster, 'etcd-1'), settings: {}, version: '3.5.16' };
    const layout = { files: [{ syntax: 'yaml', path: 'etcd.yml', text: '' }] };
    expect(settingsFindings(cluster, subject)).to.deep.equal([]);
    expect(textOf({ findings: settingsFindings(cluster, { ...subject, layout }) })).to.include('into a config file');
  });

  it('say so if the facts lack the names that etcd has', () => {
    const hostVars = { 'etcd-1': { etcd_settings: { 'snapshot-count': '5' } } };
    const plan = planFor(world({ hostVars }).cluster);
    expect(plan.findings.map(({ code }) => code)).to.deep.equal(['setting-unchecked']);
    expect(plan.steps).to.have.length(1);
  });

  it('are refused for members whose files are not ours, unless they have them', () => {
    const theirs = (value) =>
      withSettings({ 'snapshot-count': value }, {}, (_, facts) => {
        for (const machine of facts.hosts) {
          write(machine, 'snapshot-count', '5');
          Object.assign(machine.etcd, { platform: 'k3s', files: [], uneditable: { reason: 'k3s runs it' } });
        }
      });
    expect(blockersOf(planFor(theirs('5')))).to.deep.equal([]);
    expect(textOf(planFor(theirs('6')))).to.include(
      'k3s owns these members, so quorate does not set its snapshot-count',
    );
    expect(textOf(planFor(theirs('5'), 'reconfigure'))).to.include('reconfigures no member');
  });
});

describe('reconfigure', () => {
  const one = (vars, spec = {}, change?) => declaring({}, { ...spec, hostVars: { 'etcd-2': vars } }, change);
  const both = { etcd_data_dir: '/srv/etcd', etcd_member_name: 'two', etcd_settings: { 'log-level': 'warn' } };

  scenario('settings/move-and-rename', () => one(both), {
    playbook: 'reconfigure',
    diffs: true,
    check(plan, cluster) {
      expect(kindsOf(plan)).to.deep.equal(['move-data']);
      const end = after(cluster, plan.steps);
      expect(end.members.find(({ id }) => id === idOf('etcd-2')).name).to.equal('two');
      expect(planFor(end, 'reconfigure').steps).to.deep.equal([]);
      expect(planFor(end).findings).to.deep.equal([]);
    },
  });

  scenario('settings/converge-only-tells', () => one({ ...both, etcd_settings: undefined }), {
    check(plan) {
      expect(plan.steps).to.deep.equal([]);
      expect(textOf(plan)).to.include('quorate apply reconfigure');
    },
  });

  it('moves the data of a stopped member before it starts it', () => {
    const plan = planFor(one({ etcd_data_dir: '/srv/etcd' }, { faults: { 'etcd-2': 'stopped' } }), 'reconfigure');
    expect(kindsOf(plan)).to.deep.equal(['move-data', 'start-member']);
  });

  it('does not move a member whose data-dir was edited under it', () => {
    const edited = (site) => write(site('etcd-2'), 'data-dir', '/opt/etcd', false);
    const plan = planFor(one({ etcd_data_dir: '/srv/etcd' }, {}, edited), 'reconfigure');
    expect(textOf(plan)).to.include('its files name /opt/etcd, which is not where its data is');
  });

  it('does nothing where both paths lead to one directory', () => {
    const linked = one({ etcd_data_dir: '/srv/etcd' }, {}, (site) =>
      Object.assign(site('etcd-2').destination, { same: true }),
    );
    for (const cluster of [linked, one({ etcd_data_dir: '/var/lib/etcd' })])
      expect(planFor(cluster, 'reconfigure')).to.deep.include({ steps: [], findings: [] });
  });

  it("takes a directory with the member's own copy, which a move that was cut short has left", () => {
    const left = (site) => Object.assign(site('etcd-2').destination.disk, { used: true, memberId: idOf('etcd-2') });
    expect(kindsOf(planFor(one({ etcd_data_dir: '/srv/etcd' }, {}, left), 'reconfigure'))).to.deep.equal(['move-data']);
  });

  for (const [vars, disk, text] of [
    [{ etcd_member_name: 'etcd-3' }, {}, 'is that of the member on etcd-3'],
    [{ etcd_member_name: 'a:b' }, {}, 'is not made of letters'],
    [{ etcd_data_dir: '/srv/etcd' }, { freeBytes: 1e8 }, 'has 100 MB free, and its data needs 300 MB'],
    [{ etcd_data_dir: '/srv/etcd' }, { missingMount: '/srv' }, 'is not mounted'],
    [{ etcd_data_dir: '/srv/etcd' }, { used: true, memberId: 'abc' }, 'holds the data of member abc'],
    [{ etcd_data_dir: '/srv/etcd' }, { used: true }, 'holds the data of some etcd'],
    [{ etcd_data_dir: '/tmp/etcd' }, {}, 'may be emptied'],
    [{ etcd_data_dir: '/srv/my etcd' }, {}, 'not a plain one'],
    [{ etcd_data_dir: '/var/lib/etcd/member/x' }, {}, 'inside the other'],
  ])
    it(`refuses where ${text}`, () => {
      const cluster = one(vars, {}, (site) => Object.assign(site('etcd-2').destination?.disk ?? {}, disk));
      const plan = planFor(cluster, 'reconfigure');
      expect(plan.steps).to.deep.equal([]);
      expect(textOf(plan)).to.include(text);
    });
});
