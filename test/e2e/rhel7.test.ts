import { expect } from 'chai';
import { installCluster, installOpenShiftMaster, labTest } from '../lab/index.js';
import { actLikeRhel7, syncsOfEverything } from '../lab/installers/rhel7.js';
import { apply, expectNothingToDo } from './support.js';

describe("hosts with stand-ins for RHEL 7's programs", () => {
  labTest('grow beside a master, and are restored and recovered', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const cluster = await installCluster(lab, { hosts: [first] });
    const master = await installOpenShiftMaster(first);
    await Promise.all([actLikeRhel7(first), actLikeRhel7(joiner, ['etcd.service'])]);
    const vars = { ansible_user: 'admin' };
    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner], masters: [first], vars });
    const writer = await cluster.startWriter();

    await apply(lab, inventory);
    await cluster.assertHealthy(hosts);
    expect(await master.loadedUrls()).to.have.members(hosts.map(({ name }) => `https://${name}:2379`));
    await apply(lab, inventory, 'backup', '-e', 'dest=backup.db');
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await cluster.etcdctl(['put', 'after', 'the backup']);
    await apply(lab, inventory, 'restore', '-e', 'snapshot=backup.db', '--allow', 'data-loss,downtime');
    await cluster.assertHealthy(hosts);
    expect(await cluster.etcdctl(['get', 'after'])).to.equal('');
    await expectNothingToDo(lab, inventory);

    expect(await syncsOfEverything(joiner)).to.equal('');
    await joiner.powerOff();
    const alone = lab.inventory({ etcd: [first], retired_etcd: [joiner], masters: [first], vars });
    await apply(lab, alone, 'recover-quorum', '--allow', 'data-loss,downtime,unfenced');
    await cluster.assertHealthy([first]);
    expect(await syncsOfEverything(first)).to.equal('');
  });
});
