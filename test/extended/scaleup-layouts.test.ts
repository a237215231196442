import { expect } from 'chai';
import { apply, expectNothingToDo, expectSettled, refused } from '../e2e/support.js';
import { DEFAULT_VERSION, installBinaries, installCluster, installKubeApiserver, labTest } from '../lab/index.js';

const UNIT = '/etc/systemd/system/kube-apiserver.service';

describe('scale-up on other layouts', () => {
  labTest('hardway, 3.6: 3 to 4 under a real kube-apiserver', async (lab) => {
    const hosts = await lab.addHosts('controller-0', 'controller-1', 'controller-2', 'controller-3');
    const [first, , , joiner] = hosts;
    const etcd = hosts.slice(0, 3);
    const [cluster] = await Promise.all([
      installCluster(lab, { hosts: etcd, layout: 'hardway' }),
      installBinaries(joiner, DEFAULT_VERSION, '/usr/local/bin'),
    ]);
    const apiserver = await installKubeApiserver(first);
    await apiserver.kubectl(['create', 'namespace', 'before']);
    const unit = await first.read(UNIT);
    const inventory = lab.inventory({ masters: [first], etcd, new_etcd: [joiner] });
    const writer = await cluster.startWriter();

    expect((await apply(lab, inventory)).stdout).to.include('4 voters, an even number');

    const url = `https://${joiner.ip}:2379`;
    expect((await first.read(UNIT)).replace(`,${url}`, '')).to.equal(unit);
    expect(await first.sh('cat /proc/$(systemctl show -P MainPID kube-apiserver)/cmdline')).to.include(url);
    expect(await apiserver.kubectl(['get', 'namespace', 'before'])).to.include('Active');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('openshift, 3.2: 1 to 3 only with --allow downtime, then 3 to 4 without', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4');
    const [first, ...others] = hosts;
    const [cluster] = await Promise.all([
      installCluster(lab, { hosts: [first], version: '3.2' }),
      ...others.map((host) => installBinaries(host, '3.2')),
    ]);
    const three = lab.inventory({ etcd: [first], new_etcd: hosts.slice(1, 3) });
    const early = await cluster.startWriter();

    expect(await refused(lab, hosts, three)).to.include('--allow downtime');
    await apply(lab, three, '--allow', 'downtime');
    await cluster.assertHealthy(hosts.slice(0, 3));
    await expectNothingToDo(lab, three);
    expect(await early.stop()).to.include({ lost: 0 });

    const four = lab.inventory({ etcd: [first], new_etcd: others });
    const writer = await cluster.startWriter();
    await apply(lab, four);
    await expectSettled(lab, cluster, writer, four, hosts);
  });
});
