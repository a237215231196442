import { expect } from 'chai';
import { installCluster, installKubeApiserver, type KeyPair, labTest } from '../lab/index.js';
import { apply, expectSettled, quorate, refused } from './support.js';
import { acceptsCa, expectCaReplaced, expectRenewed, servedByAll, threeMasters } from './tls-support.js';

describe('redeploy-ca', () => {
  labTest('replaces the CA of three members and their masters with no outage', async (lab) => {
    const { hosts, cluster, masters, ca } = await threeMasters(lab);
    const inventory = lab.inventory({ etcd: hosts, masters: hosts });
    const writer = await cluster.startWriter();
    const before = await servedByAll(lab, hosts);
    expect(await acceptsCa(lab, hosts, ca)).to.not.include(false);

    // The writer is a client that the inventory does not know.
    const refusal = await refused(lab, hosts, inventory, 'redeploy-ca');
    expect(refusal)
      .to.match(/Clients at 192\.0\.2\.1 are connected/)
      .and.include('--allow unmanaged-clients');
    await apply(lab, inventory, 'redeploy-ca', '--allow', 'unmanaged-clients');

    await expectCaReplaced(lab, hosts, ca);
    for (const [i, now] of (await servedByAll(lab, hosts)).entries()) expectRenewed(before[i], now);
    for (const master of masters) expect(await master.ready()).to.equal(true);
    expect(await hosts[0].read('/etc/etcd/ca/ca.crt'), "the installer's CA").to.equal(
      await hosts[0].read('/etc/etcd/ca.crt'),
    );
    await expectSettled(lab, cluster, writer, inventory, hosts);
    await Promise.all(masters.map((master) => master.waitReady()));
  });

  labTest('leaves alone a CA that Kubernetes uses too', async (lab) => {
    const hosts = await lab.addHosts('controller-0', 'controller-1', 'controller-2');
    const cluster = await installCluster(lab, { hosts, layout: 'hardway' });
    const apiserver = await installKubeApiserver(hosts[0]);
    await apiserver.kubectl(['create', 'namespace', 'before']);
    const inventory = lab.inventory({ etcd: hosts, masters: [hosts[0]] });
    const ofKubernetes = () =>
      hosts[0].sh('cd /var/lib/kubernetes; sha256sum ca.pem ca-key.pem kubernetes.pem kubernetes-key.pem');
    const before = await ofKubernetes();
    const writer = await cluster.startWriter();

    await hosts[1].sh('ln -sf /var/lib/kubernetes/ca.pem /etc/etcd/ca.pem');
    const linked = await quorate(lab, 1, [
      'apply',
      'redeploy-ca',
      '-i',
      inventory,
      '--yes',
      '--allow',
      'unmanaged-clients',
    ]);
    expect(linked.stderr).to.include('/etc/etcd/ca.pem and /var/lib/kubernetes/ca.pem are one file');
    expect(await hosts[1].read('/var/lib/kubernetes/ca.pem')).to.equal(cluster.ca?.cert);
    await hosts[1].sh('cp --remove-destination /var/lib/kubernetes/ca.pem /etc/etcd/ca.pem');
    const { output } = await apply(lab, inventory, 'redeploy-ca', '--allow', 'unmanaged-clients');

    expect(output).to.include('It is the only master');
    expect(await ofKubernetes()).to.equal(before);
    await expectCaReplaced(lab, hosts, cluster.ca as KeyPair);
    await apiserver.kubectl(['create', 'namespace', 'after']);
    await expectSettled(lab, cluster, writer, inventory, hosts);
    await apiserver.waitReady();
    await apiserver.kubectl(['get', 'namespace', 'before', 'after']);
  });
});
