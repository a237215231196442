import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'chai';
import { artifact, Cluster, installBinaries, installCluster, installPackage, labTest } from '../lab/index.js';
import { apply, expectSettled, planJson, refused } from './support.js';

/** Laid out as etcd's release archives are. */
async function releaseArchive(lab, version, named) {
  const path = join(lab.dir, `etcd-v${named}-linux.tar`);
  execFileSync('tar', [
    '-cf',
    path,
    '-C',
    `${await artifact(`etcd-${version}`)}/usr`,
    `--transform=s/^bin/etcd-v${named}/`,
    'bin/etcd',
  ]);
  return `etcd_archive=${path}`;
}

const pids = (hosts) => Promise.all(hosts.map((host) => host.sh('systemctl show -p MainPID etcd')));

describe('upkeep', () => {
  labTest('bootstraps a TLS cluster with the CA key on every member, and then refuses to', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const inventory = lab.inventory({ etcd: hosts });
    expect(await refused(lab, hosts, inventory)).to.include('quorate apply bootstrap');
    expect(await refused(lab, hosts, inventory, 'bootstrap')).to.include('etcd_archive');
    await Promise.all([installPackage(hosts[0]), installPackage(hosts[1]), installBinaries(hosts[2], '3.4')]);

    await apply(lab, inventory, 'bootstrap');

    const cluster = new Cluster(lab, hosts);
    const writer = await cluster.startWriter();
    for (const host of hosts) {
      expect(await host.sh('stat -c %a /var/lib/quorate/ca/*.key')).to.equal('600\n');
      expect(await host.sh('grep NoNewPrivs /proc/$(systemctl show -p MainPID --value etcd)/status')).to.match(/1/);
    }
    for (const member of await cluster.members())
      expect([...member.peerURLs, ...member.clientURLs].join()).not.to.include('http:');
    expect(await refused(lab, hosts, inventory, 'bootstrap')).to.include('It holds cluster');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('restarts, and upgrades from 3.4 to 3.5, with the leader last', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, version: '3.4' });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    const { steps } = await planJson(lab, inventory, 'restart');
    expect(steps.at(-1).host).to.equal((await cluster.leader()).name);
    const before = await pids(hosts);
    await apply(lab, inventory, 'restart');
    for (const pid of await pids(hosts)) expect(before).not.to.include(pid);
    // A unit that fails would set off the operator's alerts.
    for (const host of hosts) {
      expect(await host.sh('journalctl -u etcd'))
        .to.include('Deactivated successfully')
        .and.not.include('Failed with result');
    }

    expect(await refused(lab, hosts, inventory, 'upgrade', '-e', await releaseArchive(lab, '3.5', '3.6.1'))).to.include(
      'Upgrade to 3.5 first',
    );
    const upgrade = ['upgrade', '-e', await releaseArchive(lab, '3.5', '3.5.16')];
    await apply(lab, inventory, ...upgrade);
    for (const host of hosts) expect((await cluster.status(host)).version).to.equal('3.5.16');
    expect((await planJson(lab, inventory, ...upgrade)).steps).to.deep.equal([]);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('defragments its way out of a NOSPACE alarm', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    // Each later write copies the page that holds the big value, so the quota leaves room for several.
    const cluster = await installCluster(lab, { hosts, settings: { 'quota-backend-bytes': 12_000_000 } });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const put = () => cluster.tryEtcdctl(['put', 'big'], { input: 'x'.repeat(1_000_000) });
    for (let i = 0; i < 20 && (await put()).code === 0; i++);
    expect(await cluster.etcdctl(['alarm', 'list'])).to.include('NOSPACE');

    await apply(lab, inventory, 'defrag');

    expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');
    await cluster.etcdctl(['put', 'small', 'fits']);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });
});
