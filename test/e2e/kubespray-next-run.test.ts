import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect } from 'chai';
import { type Host, installCluster, labTest } from '../lab/index.js';
import { KUBESPRAY_CA, kubesprayPair } from '../lab/installers/kubespray.js';
import { pairFiles } from '../lab/installers/layout.js';
import { apply, expectSettled, refused } from './support.js';

const CA_KEY = '/etc/ssl/etcd/ssl/ca-key.pem';
const RSA_ONLY = 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384';
const WORKER = kubesprayPair('node', { name: 'worker1' });

/** kubespray signs with the key on the first host of [etcd], and copies that host's files over the others'. */
async function expectAnyMayBeFirst(members: Host[]) {
  const pairs = [...members.flatMap((host) => ['member', 'admin'].map((use) => kubesprayPair(use, host))), WORKER];
  const sums = await Promise.all(
    members.map((host) => host.sh(`sha256sum ${KUBESPRAY_CA} ${CA_KEY} ${pairs.flat().join(' ')}`)),
  );
  for (const sum of sums) expect(sum).to.equal(sums[0]);
  const [first] = members;
  const ca = new X509Certificate(await first.read(KUBESPRAY_CA));
  for (const [certPath, keyPath] of [[KUBESPRAY_CA, CA_KEY], ...pairs]) {
    const [cert, key] = [new X509Certificate(await first.read(certPath)), createPrivateKey(await first.read(keyPath))];
    expect([cert.verify(ca.publicKey), cert.checkPrivateKey(key)], certPath).to.deep.equal([true, true]);
    expect(key.asymmetricKeyDetails.modulusLength, keyPath).to.equal(2048);
  }
  for (const host of members) {
    expect(await host.read('/usr/local/bin/etcdctl.sh')).to.include(kubesprayPair('admin', host)[1]);
    await host.sh('etcdctl.sh endpoint health');
    expect(await host.sh(`stat -c %a ${CA_KEY}`)).to.match(/^600/);
    // What a worker would be handed, over TLS 1.2, where only an RSA key suits the member's cipher suites.
    const tls = `--tls-max 1.2 --cacert ${KUBESPRAY_CA} --cert ${WORKER[0]} --key ${WORKER[1]}`;
    expect(await host.sh(`curl -sS ${tls} https://${host.ip}:2379/version`)).to.include('etcdserver');
  }
}

describe("kubespray's next run", () => {
  labTest('finds its files on every member after growth from one, a replacement and a change of CA', async (lab) => {
    const hosts = await lab.addHosts('node1', 'node2', 'node3');
    const [first] = hosts;
    const settings = { 'cipher-suites': RSA_ONLY };
    const cluster = await installCluster(lab, { layout: 'kubespray', hosts: [first], settings });
    await first.writeAll(pairFiles(WORKER, await lab.pki.issue(cluster.ca, { cn: 'etcd-node-worker1' })));
    lab.file('group_vars/k8s_cluster/k8s-net-calico.yml', 'calico_datastore: etcd\n');
    const inventory = lab.inventory({ etcd: hosts, kube_node: ['worker1 ansible_host=192.0.2.200'] });
    const writer = await cluster.startWriter();

    expect((await apply(lab, inventory)).output).to.include('Calico on worker1 has a list of the members');
    await expectAnyMayBeFirst(hosts);

    await first.sh('systemctl stop etcd');
    await first.reinstall();
    await apply(lab, inventory);
    await expectAnyMayBeFirst(hosts);

    expect(await refused(lab, hosts, inventory, 'redeploy-ca'))
      .to.include('Calico on worker1 keeps its data in etcd')
      .and.include("run kubespray's cluster.yml");
    await apply(lab, inventory, 'redeploy-ca', '--allow', 'unmanaged-clients');
    await expectAnyMayBeFirst(hosts);
    expect(await first.read(KUBESPRAY_CA)).to.not.include(cluster.ca.cert);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
