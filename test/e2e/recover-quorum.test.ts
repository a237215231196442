import { expect } from 'chai';
import { installCluster, installOpenShiftMaster, labTest } from '../lab/index.js';
import { apply, expectSettled, planJson, refused } from './support.js';

describe('recover-quorum', () => {
  for (const version of ['3.6', '3.2']) {
    labTest(`forces a cluster from the survivor on ${version}, only once nothing gentler would do`, async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const [survivor, ...others] = hosts;
      const cluster = await installCluster(lab, { hosts, version });
      const inventory = lab.inventory({ etcd: hosts });
      const args = ['recover-quorum', '--allow', 'data-loss,downtime'];
      const writer = await cluster.startWriter();
      const { clusterId } = await cluster.status(survivor);
      expect(await refused(lab, hosts, inventory, ...args)).to.include('has quorum');

      for (const host of others) await host.sh('systemctl stop etcd');
      expect(await refused(lab, hosts, inventory, ...args)).to.include('still have their data');

      const [wiped, away] = others;
      await wiped.sh('rm -r /var/lib/etcd/member');
      await away.powerOff();
      // One disk of three cannot show that the list is current, so the host that is away counts.
      await apply(lab, inventory, ...args, '--allow', 'unfenced');
      await cluster.assertHealthy([survivor, wiped]);

      // It comes back with the data of a member that the forced cluster does not know.
      await away.powerOn();
      await apply(lab, inventory);

      expect((await cluster.status(survivor)).clusterId).to.equal(clusterId);
      expect(await survivor.sh('ls /var/lib/quorate/snapshots')).to.match(/\.db/);
      expect(await survivor.sh('grep -rli force.new.cluster /etc/etcd /etc/systemd/system || :')).to.equal('');
      await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
    });
  }

  labTest('follows a move of every member at once, from the most advanced, as risk data-loss', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const master = await installOpenShiftMaster(hosts[0]);
    await hosts[0].sh('systemctl stop etcd');
    const writer = await cluster.startWriter();
    await cluster.etcdctl(['put', 'late', 'unknown to the first host']);
    for (const host of hosts) await host.sh('systemctl stop etcd');
    for (const [i, host] of hosts.entries()) await host.readdress(`192.0.2.${101 + i}`);
    const inventory = lab.inventory({ etcd: hosts, masters: [hosts[0]] });

    expect((await planJson(lab, inventory)).findings[0].fix).to.include('recover-quorum');
    const plan = await planJson(lab, inventory, 'recover-quorum');
    expect(plan.risks).to.deep.equal(['data-loss']);
    expect(plan.steps.find((step) => step.kind === 'force-new-cluster').host).not.to.equal('etcd-1');
    await apply(lab, inventory, 'recover-quorum', '--allow', 'data-loss');

    expect(await cluster.etcdctl(['get', 'late'])).to.include('unknown to the first host');
    await master.waitReady();
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });
});
