import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { apply, expectNothingToDo, refused } from './support.js';

describe('patch night', () => {
  labTest('runs a command on the chosen hosts, then reboots each, the leader last', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    await hosts[2].sh('systemctl disable --quiet etcd');
    expect(await refused(lab, hosts, inventory, 'reboot')).to.include('systemctl enable etcd.service');
    await hosts[2].sh('systemctl enable --quiet etcd');

    const patch = 'run="echo patched >> /root/patches; systemctl restart --no-block etcd"';
    await apply(lab, inventory, 'rolling', '-e', patch, '--limit', 'etcd,!etcd-2');
    const patches = await Promise.all(hosts.map((host) => host.sh('cat /root/patches 2> /dev/null || true')));
    expect(patches).to.deep.equal(['patched\n', '', 'patched\n']);

    const leader = await cluster.leader();
    const { stderr } = await apply(lab, inventory, 'reboot');
    expect(hosts.map((host) => host.reboots)).to.deep.equal([1, 1, 1]);
    expect(stderr.match(/^\[.*reboot, .*/gm).at(-1)).to.include(`${leader.name}: move leadership away`);
    await cluster.assertHealthy(hosts);
    await expectNothingToDo(lab, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
