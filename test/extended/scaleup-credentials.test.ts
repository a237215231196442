import { expect } from 'chai';
import { apply, expectNothingToDo, expectSettled, refused } from '../e2e/support.js';
import { type Host, installBinaries, installCluster, labTest } from '../lab/index.js';

const PASSWORD = 'r00t-pa$$word';

describe('scale-up with other credentials', () => {
  labTest('DNS URLs and authentication: refused, then by password, then by root certificate', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, second, third] = hosts;
    const byName = (host: Host) => host.name;
    const [cluster] = await Promise.all([
      installCluster(lab, { hosts: [first], peerAddress: byName, clientAddress: byName }),
      ...[second, third].map((host) => installBinaries(host)),
    ]);
    const root = await lab.pki.issue(cluster.ca, { cn: 'root', usages: ['clientAuth'] });
    cluster.credentials = { cert: lab.file('root.crt', root.cert), key: lab.file('root.key', root.key) };
    await cluster.etcdctl(['user', 'add', `root:${PASSWORD}`]);
    await cluster.etcdctl(['user', 'grant-role', 'root', 'root']);
    await cluster.etcdctl(['auth', 'enable']);
    const writer = await cluster.startWriter();
    const two = { etcd: [first], new_etcd: [second] };

    expect(await refused(lab, hosts, lab.inventory(two))).to.include('etcd_password');
    expect(await refused(lab, hosts, lab.inventory({ ...two, vars: { etcd_password: 'wrong' } }))).to.include(
      'etcd_password',
    );

    const { output } = await apply(lab, lab.inventory({ ...two, vars: { etcd_password: PASSWORD } }), '-vvv');
    expect(output).not.to.include(PASSWORD);
    await cluster.assertHealthy([first, second]);

    // One host is enough to hold it.
    await second.write('/etc/etcd/root.crt', root.cert);
    await second.write('/etc/etcd/root.key', root.key, { mode: 0o600 });
    const inventory = lab.inventory({ etcd: [first, second], new_etcd: [third] });
    await apply(lab, inventory);

    const members = await cluster.members();
    expect(members.flatMap((each) => each.peerURLs)).to.have.members(hosts.map(({ name }) => `https://${name}:2380`));
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('with no CA key, names what is needed, and then uses certificates signed elsewhere', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const [cluster] = await Promise.all([installCluster(lab, { hosts: [first] }), installBinaries(joiner)]);
    await first.sh('rm -r /etc/etcd/ca');
    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner] });
    const writer = await cluster.startWriter();

    const refusal = await refused(lab, hosts, inventory);
    for (const needed of ['/etc/etcd/peer.crt', '/etc/etcd/server.crt', joiner.ip, 'etcd_ca_key_file']) {
      expect(refusal).to.include(needed);
    }

    // As root would copy them in, before there is an etcd user.
    const { cert, key } = await lab.pki.issue(cluster.ca, { cn: joiner.name, names: [joiner.name, joiner.ip] });
    for (const use of ['server', 'peer']) {
      await joiner.write(`/etc/etcd/${use}.crt`, cert);
      await joiner.write(`/etc/etcd/${use}.key`, key, { mode: 0o600 });
    }
    await joiner.sh('chmod 700 /etc/etcd');
    await apply(lab, inventory);

    expect(await joiner.read('/etc/etcd/peer.crt')).to.equal(cert);
    expect(await first.read('/etc/etcd/ca.crt')).to.equal(cluster.ca.cert);
    await cluster.assertHealthy(hosts);
    await expectNothingToDo(lab, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
