import { expect } from 'chai';
import { expectNewCa, SLOW, WITH_WRITER } from '../e2e/platform-support.js';
import { apply, expectNothingToDo, quorate } from '../e2e/support.js';
import { expectNoIntents, interruptAfter, killBefore } from '../e2e/unfinished-support.js';
import { installCluster, labTest, waitFor } from '../lab/index.js';
import { installPatroni } from '../lab/installers/patroni.js';
import { watch } from '../support/watch.js';

/** Patroni on two hosts, and a way to tell that its primary has been the primary all along. */
async function twoNodes(cluster, hosts) {
  const primary = await installPatroni(hosts[0], cluster);
  const replica = await installPatroni(hosts[1], cluster);
  const { timeline, postmaster_start_time } = await primary.state();
  await primary.sql('create table marks (n serial)');
  const isPaused = async () =>
    JSON.parse(await cluster.etcdctl(['get', '/service/lab/config', '--print-value-only'])).pause === true;
  const expectNoFailover = async ({ paused = false } = {}) => {
    expect(await isPaused(), 'paused').to.equal(paused);
    expect(await primary.state()).to.include({ timeline, postmaster_start_time });
    expect((await cluster.etcdctl(['get', '/service/lab/leader', '--print-value-only'])).trim()).to.equal(
      hosts[0].name,
    );
    expect(await hosts[0].sh('journalctl -o cat -u patroni')).not.to.match(/demot/i);
    const [mark] = (await primary.sql('insert into marks default values returning n')).split('\n');
    await waitFor('the replica to follow', async () => (await replica.sql('select max(n) from marks')).trim() === mark);
  };
  return { primary, replica, isPaused, expectNoFailover };
}

async function apart(lab) {
  const [hosts, ...databases] = await Promise.all([
    lab.addHosts('etcd-1', 'etcd-2', 'etcd-3'),
    ...['pg-1', 'pg-2'].map((name) => lab.addHost(name, { flavour: 'patroni' })),
  ]);
  const cluster = await installCluster(lab, { layout: 'configfile', hosts, tls: true });
  const inventory = lab.inventory({ etcd_cluster: hosts, postgres_cluster: databases });
  return { hosts, databases, cluster, inventory, ...(await twoNodes(cluster, databases)) };
}

describe('two Patroni nodes', () => {
  labTest(
    'go through a change of CA and a replacement with no failover',
    async (lab) => {
      const { hosts, databases, cluster, inventory, primary, replica, expectNoFailover } = await apart(lab);
      const writer = await cluster.startWriter();

      const run = watch(lab, inventory, ['redeploy-ca', ...WITH_WRITER]);
      await run.at(/restart etcd/);
      for (const node of [primary, replica]) expect(await node.state(), run.output()).to.include({ pause: true });
      expect((await run.done).code, run.output()).to.equal(0);
      await expectNoFailover();
      const tls = '/etc/patroni/tls/etcd';
      for (const host of databases) await expectNewCa(host, `${tls}/ca.crt`, cluster.ca.cert, [`${tls}/server.crt`]);

      const leader = await cluster.leader();
      const { id } = await cluster.status(leader);
      const { output } = await apply(lab, inventory, 'replace', '-e', `member=${leader.name}`);
      expect(output).to.match(/pause Patroni.*remove member.*resume Patroni/s);
      expect((await cluster.status(leader)).id).not.to.equal(id);
      await expectNoFailover();

      await cluster.assertHealthy(hosts);
      await expectNoIntents(databases);
      await expectNothingToDo(lab, inventory);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    SLOW,
  );

  labTest(
    "are resumed after a failure, Ctrl-C, a kill and a lost host, but not from the operator's own pause",
    async (lab) => {
      const { hosts, databases, cluster, inventory, primary, expectNoFailover } = await apart(lab);
      const writer = await cluster.startWriter();

      const failed = await quorate(lab, 1, ['apply', 'rolling', '-e', 'run=false', '-i', inventory, '--yes']);
      expect(failed.stderr).to.match(/pause Patroni.*resume Patroni.*the command failed/s);
      await expectNoFailover();

      await interruptAfter(lab, inventory, /restart etcd/, 'restart');
      await expectNoFailover();

      await killBefore(lab, inventory, /restart etcd/, 'restart');
      await expectNoFailover({ paused: true });
      expect((await quorate(lab, 2, ['status', '-i', inventory])).output).to.include('a pause of Patroni cluster lab');
      await apply(lab, inventory);
      await expectNoFailover();
      await expectNoIntents(databases);

      await primary.ctl('pause');
      expect((await apply(lab, inventory, 'restart', '--limit', 'etcd-2')).output).not.to.include('Patroni');
      await expectNoFailover({ paused: true });
      await primary.ctl('resume');

      // Its SSH connection goes, and with it the lock on that host.
      const cut = 'run="systemctl stop etcd; ss --kill --tcp sport = :22; sleep 1"';
      const args = ['apply', 'rolling', '-e', cut, '--limit', 'etcd-3', '-i', inventory, '--yes'];
      expect((await quorate(lab, 1, args)).stderr).to.include('Lost the lock on etcd-3');
      await expectNoFailover();
      await apply(lab, inventory);

      await cluster.assertHealthy(hosts);
      await quorate(lab, 0, ['status', '-i', inventory]);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    SLOW,
  );

  labTest(
    "on the members' own hosts keep their primary through reboots, until its own is allowed",
    async (lab) => {
      const hosts = await Promise.all([
        ...['pg-1', 'pg-2'].map((name) => lab.addHost(name, { flavour: 'patroni' })),
        lab.addHost('etcd-3'),
      ]);
      const databases = hosts.slice(0, 2);
      const cluster = await installCluster(lab, { layout: 'configfile', hosts, tls: true });
      const { primary, replica, isPaused, expectNoFailover } = await twoNodes(cluster, databases);
      const inventory = lab.inventory({ etcd_cluster: hosts, postgres_cluster: databases });
      const writer = await cluster.startWriter();

      expect((await quorate(lab, 3, ['apply', 'reboot', '-i', inventory, '--yes'])).output).to.include(
        "--limit '!pg-1'",
      );
      await apply(lab, inventory, 'reboot', '--limit', '!pg-1');
      expect(hosts.map((host) => host.reboots)).to.deep.equal([0, 1, 1]);
      await expectNoFailover();

      await apply(lab, inventory, 'reboot', '--limit', 'pg-1', '--allow', 'downtime');
      expect(hosts.map((host) => host.reboots)).to.deep.equal([1, 1, 1]);
      expect(await isPaused()).to.equal(false);
      const roles = async () =>
        (await Promise.all([primary, replica].map((node) => node.state()))).map(({ role }) => role);
      await waitFor('one primary and one replica', async () =>
        /^(master|primary),replica$/.test((await roles()).sort().join()),
      );
      await cluster.assertHealthy(hosts);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    SLOW,
  );
});
