import { expect } from 'chai';
import { apply, expectNothingToDo, quorate, refused } from '../e2e/support.js';
import { labTest } from '../lab/index.js';
import { installK0s, K0S_INSTALL } from '../lab/installers/k0s.js';

describe('k0s, with a stand-in controller', () => {
  labTest('mends EtcdMember objects, and joins, retires and replaces controllers through k0s', async (lab) => {
    const [first, second, third, spare] = await lab.addHosts('CTL-1', 'ctl-2', 'ctl-3', 'ctl-4');
    const { cluster, objects, path } = await installK0s(lab, [first, second, third], [spare], {
      'ctl-2': '--enable-worker=true',
    });
    const vars = { k0s_install_command: K0S_INSTALL, etcd_start_timeout: 60 };
    const inventory = lab.inventory({ etcd: [second, third], new_etcd: [spare], retired_etcd: [first], vars });
    const create = (name) =>
      objects.send('POST', path, {
        apiVersion: 'etcd.k0sproject.io/v1beta1',
        kind: 'EtcdMember',
        metadata: { name },
      });
    const idOf = async (host) => (await cluster.status(host)).id;
    const setVersion = (version) => Promise.all(lab.hosts.map((host) => host.write('/var/lib/k0s/version', version)));
    const nodes = async () => (await objects.send('GET', '/api/v1/nodes')).items.map(({ metadata }) => metadata.name);
    const before = await cluster.members();
    const writer = await cluster.startWriter();

    await create('ctl-9');
    await objects.send('PATCH', `${path}/ctl-9/status`, { status: { memberID: 'abc', peerAddress: '192.0.2.99' } });
    const { output } = await quorate(lab, 3, ['apply', '-i', inventory, '--yes']);
    expect(output).to.include('ctl-9 is unknown').and.include('ctl-9: member abc, at 192.0.2.99');
    expect(await cluster.members()).to.deep.equal(before);

    // This release does not find the member CTL-1 by the object ctl-1. Its Node is named otherwise, and has no kubelet.
    await setVersion('v1.35.4+k0s.0');
    const addresses = [{ type: 'InternalIP', address: first.ip }];
    const labels = { 'node.k0sproject.io/role': 'control-plane' };
    await objects.send('POST', '/api/v1/nodes', { metadata: { name: 'renamed', labels }, status: { addresses } });
    await objects.send('POST', '/api/v1/nodes', { metadata: { name: 'a-worker' }, status: { addresses } });
    for (const name of ['ctl-9', 'ctl-2', 'ctl-3'])
      await objects.send('PATCH', `${path}/${name}/status`, { status: null });
    await quorate(lab, 0, ['plan', '-i', inventory, '--out', 'plan.json', '-e', 'etcd_start_timeout=90']);
    await apply(lab, inventory, '--plan', 'plan.json');
    await cluster.assertHealthy([second, third, spare]);
    const { items } = await objects.send('GET', path);
    expect(items.map(({ metadata, spec, status }) => [metadata.name, !!spec?.leave, status.memberID])).to.deep.equal([
      ['ctl-1', true, before.find(({ name }) => name === 'CTL-1')?.id],
      ['ctl-2', false, before.find(({ name }) => name === 'ctl-2')?.id],
      ['ctl-3', false, await idOf(third)],
      ['ctl-4', false, await idOf(spare)],
    ]);
    expect((await first.trySh('systemctl is-enabled k0scontroller')).stdout.trim()).to.equal('disabled');
    expect(await second.sh('ls /var/lib/quorate/snapshots')).to.match(/\.db$/m);

    expect(await nodes()).to.deep.equal(['a-worker']);
    const restarts = async (host) =>
      (await host.sh("journalctl -o short-unix -u k0scontroller | grep ' k0s: ' | tail -n 2"))
        .trim()
        .split('\n')
        .map(Number.parseFloat);
    const [[, earlierReady], [laterStart]] = (await Promise.all([second, third].map(restarts))).sort(
      ([a], [b]) => a - b,
    );
    expect(laterStart, 'a restart waits for the API server of the one before').to.be.above(earlierReady);

    await setVersion('v1.36.1+k0s.0');
    const REPLACE = ['replace', '-e', 'member=ctl-2'];
    await second.sh(`sed -i.right 's/${second.ip}/192.0.2.99/' /etc/k0s/k0s.yaml`);
    expect(await refused(lab, lab.hosts, inventory, ...REPLACE)).to.include('pins the address 192.0.2.99');
    await second.sh('mv /etc/k0s/k0s.yaml.right /etc/k0s/k0s.yaml');

    // A pod that no controller would bring back stops the drain, and with it the replacement.
    const PODS = '/api/v1/namespaces/default/pods';
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    await objects.send('POST', '/api/v1/nodes', { metadata: { name: 'ctl-2' }, status });
    await objects.send('POST', '/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'default' } });
    const spec = { nodeName: 'ctl-2', terminationGracePeriodSeconds: 0, containers: [{ name: 'app', image: 'app' }] };
    await objects.send('POST', PODS, { metadata: { name: 'app' }, spec });
    const members = await cluster.members();
    const failed = await quorate(lab, 1, ['apply', ...REPLACE, '-i', inventory, '--yes']);
    expect(failed.output).to.include('could not drain Node ctl-2');
    expect(await cluster.members()).to.deep.equal(members);
    expect((await objects.send('GET', '/api/v1/nodes/ctl-2')).spec.unschedulable).to.equal(undefined);
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'app', uid: 'app', controller: true };
    await objects.send('PATCH', `${PODS}/app`, { metadata: { ownerReferences: [owner] } });

    const tokens = async () => (await cluster.etcdctl(['get', '--prefix', '--keys-only', '/tokens/'])).trim();
    const [tokensBefore, old, pki] = [
      await tokens(),
      await idOf(second),
      await second.sh('sha256sum /var/lib/k0s/pki/etcd/*'),
    ];
    expect((await apply(lab, inventory, ...REPLACE)).output).to.include('would drop --enable-worker');
    await cluster.assertHealthy([second, third, spare]);
    expect(await idOf(second)).not.to.equal(old);
    expect(await second.sh('ls /var/lib/k0s/etcd')).to.include('member.quorate-');
    expect(await second.sh('sha256sum /var/lib/k0s/pki/etcd/*')).to.equal(pki);

    expect(await second.sh('systemctl cat k0scontroller')).to.include('--enable-worker=true');
    expect([await nodes(), (await objects.send('GET', PODS)).items]).to.deep.equal([['a-worker'], []]);
    expect(await tokens()).to.equal(tokensBefore);
    expect((await lab.exec('grep', ['-rlE', 'H4sI|hunter2', `${lab.dir}/state`])).code).to.equal(1);

    await apply(lab, inventory, 'defrag');
    await expectNothingToDo(lab, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
