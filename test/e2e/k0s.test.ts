import { expect } from 'chai';
import { labTest } from '../lab/index.js';
import { installK0s, K0S_INSTALL } from '../lab/installers/k0s.js';
import { apply, expectNothingToDo, quorate } from './support.js';

describe('k0s, with a stand-in controller', () => {
  labTest('mends EtcdMember objects, and joins, retires and replaces controllers through k0s', async (lab) => {
    const [first, second, third, spare] = await lab.addHosts('ctl-1', 'ctl-2', 'ctl-3', 'ctl-4');
    const { cluster, objects, path } = await installK0s(lab, [first, second, third], [spare]);
    const vars = { k0s_install_command: K0S_INSTALL, etcd_start_timeout: 60 };
    const inventory = lab.inventory({ etcd: [second, third], new_etcd: [spare], retired_etcd: [first], vars });
    const create = (name) =>
      objects.send('POST', path, {
        apiVersion: 'etcd.k0sproject.io/v1beta1',
        kind: 'EtcdMember',
        metadata: { name },
      });
    const idOf = async (host) => (await cluster.status(host)).id;
    const before = await cluster.members();
    const writer = await cluster.startWriter();

    await create('ctl-9');
    await objects.send('PATCH', `${path}/ctl-9/status`, { status: { memberID: 'abc', peerAddress: '192.0.2.99' } });
    const { output } = await quorate(lab, 3, ['apply', '-i', inventory, '--yes']);
    expect(output).to.include('ctl-9 is unknown').and.include('ctl-9: member abc, at 192.0.2.99');
    expect(await cluster.members()).to.deep.equal(before);

    for (const name of ['ctl-9', 'ctl-2']) await objects.send('PATCH', `${path}/${name}/status`, { status: null });
    await quorate(lab, 0, ['plan', '-i', inventory, '--out', 'plan.json', '-e', 'etcd_start_timeout=90']);
    await apply(lab, inventory, '--plan', 'plan.json');
    await cluster.assertHealthy([second, third, spare]);
    const { items } = await objects.send('GET', path);
    expect(items.map(({ metadata, spec, status }) => [metadata.name, !!spec?.leave, status.memberID])).to.deep.equal([
      ['ctl-1', true, before.find(({ name }) => name === 'ctl-1')?.id],
      ['ctl-2', false, before.find(({ name }) => name === 'ctl-2')?.id],
      ['ctl-3', false, await idOf(third)],
      ['ctl-4', false, await idOf(spare)],
    ]);
    expect((await first.trySh('systemctl is-enabled k0scontroller')).stdout.trim()).to.equal('disabled');
    expect(await second.sh('ls /var/lib/quorate/snapshots')).to.match(/\.db$/m);

    const [old, pki] = [await idOf(second), await second.sh('sha256sum /var/lib/k0s/pki/etcd/*')];
    await apply(lab, inventory, 'replace', '-e', 'member=ctl-2');
    await cluster.assertHealthy([second, third, spare]);
    expect(await idOf(second)).not.to.equal(old);
    expect(await second.sh('ls /var/lib/k0s/etcd')).to.include('member.quorate-');
    expect(await second.sh('sha256sum /var/lib/k0s/pki/etcd/*')).to.equal(pki);

    await apply(lab, inventory, 'defrag');
    await expectNothingToDo(lab, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
