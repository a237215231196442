import { expect } from 'chai';
import { declaring, openDatabase, SMALL_REQUESTS, takesLargeRequests } from '../e2e/settings-support.js';
import { apply, expectNothingToDo, expectSettled, planJson, quorate, refused } from '../e2e/support.js';
import { Cluster, installBinaries, installCluster, labTest, waitFor } from '../lab/index.js';

const CONFIG = '/etc/etcd/etcd.conf';
const three = (lab) => lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
const varsOf = (settings) => ({ etcd_settings: JSON.stringify(settings) });
const followerOf = async (cluster, hosts) => {
  const leader = await cluster.leader();
  return hosts.find((host) => host !== leader);
};

describe('etcd_settings', () => {
  labTest('reach the members of a bootstrap, even after a first try with a fatal value, and a joiner', async (lab) => {
    const hosts = await three(lab);
    await installBinaries(hosts[0]);
    const inventoryOf = (etcd, token) =>
      lab.inventory({ etcd, vars: varsOf({ ...SMALL_REQUESTS, 'auth-token': token }) });
    await quorate(lab, 1, [
      'apply',
      'bootstrap',
      '-i',
      inventoryOf(hosts.slice(0, 2), 'jwt,sign-method=RS256,priv-key=/etc/os-release'),
      '--yes',
    ]);
    await apply(lab, inventoryOf(hosts.slice(0, 2), 'simple'), 'bootstrap');
    const cluster = new Cluster(lab, hosts);
    const writer = await cluster.startWriter();

    const hostVars = { 'etcd-3': { etcd_settings: '{"max-request-bytes": null}' } };
    const inventory = lab.inventory({
      etcd: hosts.slice(0, 2),
      new_etcd: [hosts[2]],
      vars: varsOf(SMALL_REQUESTS),
      hostVars,
    });
    await apply(lab, inventory, 'scaleup');

    for (const host of hosts) expect(await takesLargeRequests(cluster, host)).to.equal(host === hosts[2]);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('mend drift, a fatal value on every member, and a full quota', async (lab) => {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, {
      hosts,
      version: '3.5',
      settings: { 'quota-backend-bytes': 8_000_000 },
    });
    let inventory = lab.inventory({ etcd: hosts, vars: varsOf({ 'election-timeout': 1400 }) });
    const writer = await cluster.startWriter();
    const spoil = 'sed -i s/ELECTION_TIMEOUT=.*/ELECTION_TIMEOUT=10/';
    await expectNothingToDo(lab, inventory);
    await hosts[1].sh(`${spoil} ${CONFIG}`);
    await quorate(lab, 2, ['plan', '-i', inventory, '--detailed-exitcode']);
    await expectNothingToDo(lab, lab.inventory({ etcd: hosts }));

    await Promise.all(hosts.map((host) => host.sh(`${spoil} ${CONFIG}; systemctl restart --no-block etcd`)));
    await waitFor('every unit to give up', () => Promise.all(hosts.map((host) => host.sh('systemctl is-failed etcd'))));
    await apply(lab, inventory);
    await cluster.assertHealthy(hosts);

    const put = () => cluster.tryEtcdctl(['put', 'big'], { input: 'x'.repeat(1_000_000) });
    for (let i = 0; i < 20 && (await put()).code === 0; i++);
    expect(await cluster.etcdctl(['alarm', 'list'])).to.include('NOSPACE');
    const tooSmall = declaring({ etcd_settings: { 'quota-backend-bytes': '1MB' } });
    expect(await refused(lab, hosts, inventory, ...tooSmall)).to.include('would be below the database');
    inventory = lab.inventory({ etcd: hosts, vars: varsOf({ 'quota-backend-bytes': '1GiB' }) });
    await apply(lab, inventory);
    expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('are taken back even where the files had the fatal value before the run', async (lab) => {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts, keyType: 'ec' });
    const writer = await cluster.startWriter();
    const installed = await hosts[1].read(CONFIG);
    await hosts[1].sh(`echo ETCD_AUTH_TOKEN=jwt,sign-method=RS256,priv-key=/etc/os-release >> ${CONFIG}`);
    const fatal = lab.inventory({
      etcd: hosts,
      hostVars: { 'etcd-2': varsOf({ 'auth-token': 'jwt,sign-method=RS256,priv-key=/etc/os-release' }) },
    });

    const { output } = await quorate(lab, 1, ['apply', '-i', fatal, '--yes']);

    expect(output).to.match(/what it last ran with \(unset auth-token\); it is healthy again/);
    expect(await hosts[1].read(CONFIG)).to.equal(installed);
    await expectSettled(lab, cluster, writer, lab.inventory({ etcd: hosts }), hosts);
  });

  labTest('get their types in a config file, whose process is taken to lag behind a later edit', async (lab) => {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts, layout: 'configfile', keyType: 'ec' });
    const settings = {
      'grpc-keepalive-min-time': '10s',
      'auto-compaction-retention': 1,
      'enable-pprof': true,
      'log-outputs': ['stderr', '/var/lib/etcd/etcd.log'],
      'listen-metrics-urls': 'http://127.0.0.1:2381',
    };
    const writer = await cluster.startWriter();
    const typed = lab.inventory({ etcd: hosts, vars: varsOf(settings) });
    const unknownGate = declaring({ etcd_settings: { 'feature-gates': 'NoSuchGate=true' } });
    const { output } = await quorate(lab, 1, ['apply', '-i', typed, '--yes', ...unknownGate]);
    expect(output).to.include('its files were left as they are').and.include('NoSuchGate');
    await apply(lab, typed);
    for (const host of hosts)
      expect(await host.read('/var/lib/etcd/etcd.log')).to.include('"auto-compaction-retention":"1h0m0s"');

    await hosts[1].sh('echo "max-request-bytes: 102400" >> /etc/etcd/etcd.yml');
    const inventory = lab.inventory({ etcd: hosts, hostVars: { 'etcd-2': varsOf(SMALL_REQUESTS) } });
    expect((await planJson(lab, inventory, '--diff')).steps.map(({ host, diffs = [] }) => [host, diffs])).to.deep.equal(
      [['etcd-2', []]],
    );
    await apply(lab, inventory);
    expect(await takesLargeRequests(cluster, hosts[1])).to.equal(false);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});

describe('a move of the data', () => {
  labTest('is refused, taken back, or finished after a kill or a power cut', async (lab) => {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts });
    const host = await followerOf(cluster, hosts);
    const { id } = await cluster.status(host);
    const to = (dir) => lab.inventory({ etcd: hosts, hostVars: { [host.name]: { etcd_data_dir: dir } } });
    const failure = async (dir) => (await quorate(lab, 1, ['apply', 'reconfigure', '-i', to(dir), '--yes'])).output;
    const writer = await cluster.startWriter();

    await host.mountSmallDisk('/srv/small', 50);
    await host.sh('ln -s /var/lib/etcd /srv/link; mkdir /srv/theirs; touch /srv/theirs/file');
    expect(await refused(lab, hosts, to('/srv/small/etcd'), 'reconfigure')).to.include('free, and its data needs');
    expect((await planJson(lab, to('/srv/link'), 'reconfigure')).steps).to.deep.equal([]);
    expect(await failure('/srv/theirs')).to.include('holds files of another user');

    // A copy that is cut short, and then a start that passes its rehearsal and fails.
    const config = await host.read(CONFIG);
    const shim = (script) =>
      host.write('/usr/local/bin/cp', `#!/bin/sh\ncase $* in *quorate-move) ${script} ;; esac\nexec /bin/cp "$@"\n`, {
        mode: 0o755,
      });
    await shim('/bin/cp "$@"; echo "cp: No space left on device" >&2; exit 1');
    expect(await failure('/srv/etcd')).to.include('Free some disk space');
    await cluster.assertHealthy(hosts);
    await shim('/bin/cp "$@"; chmod 0 "$4/snap/db"; exit');
    expect(await failure('/srv/etcd')).to.include('it is healthy again');
    expect(await host.read(CONFIG)).to.equal(config);
    expect(await openDatabase(host)).to.equal('/var/lib/etcd/member/snap/db');

    const strike = async (dir, blow) => {
      await shim('/bin/cp "$@"; touch /run/copied; while [ -e /run/copied ]; do sleep 0.05; done; exit');
      const run = lab.spawnQuorate(['apply', 'reconfigure', '-i', to(dir), '--yes']);
      await waitFor('the copy', () => host.exists('/run/copied'));
      run.child.kill('SIGKILL');
      await run.done;
      await host.sh('rm /usr/local/bin/cp');
      await blow();
      await cluster.assertHealthy(hosts);
    };
    await strike('/srv/etcd', () => host.sh('rm /run/copied'));
    expect(await openDatabase(host)).to.equal('/srv/etcd/member/snap/db');

    await strike('/var/lib/etcd', () => host.powerOff().then(() => host.powerOn()));
    expect(await openDatabase(host)).to.equal('/srv/etcd/member/snap/db');
    await apply(lab, to('/var/lib/etcd'), 'reconfigure');
    expect(await openDatabase(host)).to.equal('/var/lib/etcd/member/snap/db');
    expect((await cluster.status(host)).id).to.equal(id);
    await expectSettled(lab, cluster, writer, to('/var/lib/etcd'), hosts);
  });

  labTest('brings back a member whose disk has filled up', async (lab) => {
    const hosts = await three(lab);
    await hosts[2].mountSmallDisk('/var/lib/etcd', 200);
    const cluster = await installCluster(lab, { hosts });
    const { id } = await cluster.status(hosts[2]);
    const writer = await cluster.startWriter();
    await hosts[2].sh('systemctl stop etcd');
    await hosts[2].fillDisk('/var/lib/etcd');
    const inventory = lab.inventory({ etcd: hosts, hostVars: { 'etcd-3': { etcd_data_dir: '/srv/etcd' } } });

    await apply(lab, inventory, 'reconfigure');

    expect((await cluster.status(hosts[2])).id).to.equal(id);
    expect(await openDatabase(hosts[2])).to.equal('/srv/etcd/member/snap/db');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
