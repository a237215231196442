import { expect } from 'chai';
import { type Host, installBinaries, installCluster, installOpenShiftMaster, labTest } from '../lab/index.js';
import { apply, expectNothingToDo, expectSettled, planJson, quorate, refused } from './support.js';
import { etcdPids, expectRestorable, kinds } from './tls-support.js';

const unitState = async (host: Host) =>
  (await host.trySh('systemctl is-enabled etcd || systemctl is-active etcd')).stdout.trim().split('\n');

describe('removal and replacement', () => {
  labTest('retires the leader with the CA key, and then a host that is off', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4', 'etcd-5');
    const [leader, second, third, fourth, off] = hosts;
    const rest = [second, third, fourth];
    const cluster = await installCluster(lab, { hosts });
    const master = await installOpenShiftMaster(second);
    await cluster.etcdctl(['move-leader', (await cluster.status(leader)).id]);
    const writer = await cluster.startWriter();
    const common = { masters: [second], vars: { etcd_snapshot_keep: 1 } };

    const forgotten = await refused(lab, hosts, lab.inventory({ ...common, etcd: [...rest, off] }));
    expect(forgotten).to.match(/etcd-1 is unlisted[\s\S]*inventory: +not mentioned[\s\S]*member list: .*answers/);

    const first = lab.inventory({ ...common, etcd: [...rest, off], retired_etcd: [leader] });
    const order = kinds(await planJson(lab, first, 'scaledown')).join(' ');
    expect(order).to.match(/edit-client restart-client .*save-snapshot remove-member stop-member/);
    expect((await apply(lab, first, 'scaledown')).output).to.include('move leadership away');
    expect(await unitState(leader)).to.deep.equal(['disabled', 'inactive']);
    expect(await leader.exists('/var/lib/etcd/member/snap/db')).to.equal(true);
    expect(await second.sh('cat /var/lib/quorate/ca/*.key')).to.equal(cluster.ca?.key);
    const older = await second.sh('ls /var/lib/quorate/snapshots');

    await off.powerOff();
    const inventory = lab.inventory({ ...common, etcd: rest, retired_etcd: [leader, off] });
    expect((await apply(lab, inventory)).output).to.include('its etcd is not stopped and disabled');
    expect(await master.loadedUrls()).to.deep.equal(rest.map(({ name }) => `https://${name}:2379`));
    expect(await expectRestorable(lab, second)).to.not.equal(older.trim());

    await off.powerOn();
    await apply(lab, inventory);
    expect((await unitState(off))[0]).to.equal('disabled');
    await expectSettled(lab, cluster, writer, inventory, rest);
    expect(etcdPids([leader, off])).to.deep.equal([]);
  });

  labTest('keeps a live voter while another has just lost power, and replaces the dead one', async (lab) => {
    const [first, second, dead, spare] = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4');
    const cluster = await installCluster(lab, { hosts: [first, second, dead] });
    await installBinaries(spare);
    const writer = await cluster.startWriter();
    const retiring = lab.inventory({ etcd: [first, dead], retired_etcd: [second] });
    await quorate(lab, 0, ['plan', '-i', retiring, '--out', 'plan.json']);

    // etcd itself would allow this removal for a minute yet.
    await dead.powerOff();
    await refused(lab, [first, second], retiring, '--plan', 'plan.json');
    expect(await refused(lab, [first, second], retiring)).to.include('only 1 of 2 voters would be up');
    expect(await cluster.members()).to.have.length(3);

    const inventory = lab.inventory({ etcd: [first, second], new_etcd: [spare] });
    expect(await refused(lab, [first, second, spare], inventory)).to.include('--allow remove');
    await apply(lab, inventory, '--allow', 'remove');
    await expectSettled(lab, cluster, writer, inventory, [first, second, spare]);
  });

  labTest('starts a stopped member, rejoins a wiped or broken one, and stops at data of another', async (lab) => {
    const [first, second, third, other] = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'other');
    const hosts = [first, second, third];
    await installCluster(lab, { hosts: [other] });
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const idOf = async (host: Host) => (await cluster.status(host)).id;
    const original = await idOf(third);

    const foreign = await refused(lab, [...hosts, other], lab.inventory({ etcd: hosts, new_etcd: [other] }));
    expect(foreign).to.match(/other is foreign[\s\S]*member list: +no such member[\s\S]*host: +runs as other/);
    await other.powerOff();

    await third.sh(
      'systemctl stop etcd; mv /var/lib/etcd/member /root/; echo "/dev/sdb /var/lib/etcd ext4 defaults 0 0" >> /etc/fstab',
    );
    expect(await refused(lab, hosts, inventory)).to.match(/etcd-3 is unknown: \/var\/lib\/etcd .* not mounted/);
    await third.sh('mv /root/member /var/lib/etcd/; sed -i /sdb/d /etc/fstab');
    await apply(lab, inventory);
    expect(await idOf(third)).to.equal(original);

    // A start on the empty directory fails, and leaves files that are no data.
    await third.sh('systemctl stop etcd; rm -r /var/lib/etcd/member; systemctl start etcd || true');
    await apply(lab, inventory);
    const rejoined = await idOf(third);
    expect(rejoined).to.not.equal(original);

    const broken = lab.inventory({ etcd: hosts, broken_etcd: [third] });
    await expectNothingToDo(lab, broken);
    await third.sh('systemctl stop etcd; head -c 8192 /dev/urandom > /var/lib/etcd/member/snap/db');
    await apply(lab, broken);
    expect(await idOf(third)).to.not.equal(rejoined);
    await expectSettled(lab, cluster, writer, broken, hosts);
  });
});
