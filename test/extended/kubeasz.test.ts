import { X509Certificate } from 'node:crypto';
import { expect } from 'chai';
import { apply, refused } from '../e2e/support.js';
import { installCluster, installKubeApiserver, labTest } from '../lab/index.js';
import { pairFiles } from '../lab/installers/layout.js';

const DIR = '/etc/kubernetes/ssl';
const UNIT = '/etc/systemd/system/etcd.service';

describe('kubeasz', () => {
  labTest("grows with the deploy machine's CA, and a change of CA leaves Kubernetes' files alone", async (lab) => {
    const hosts = await lab.addHosts('k1', 'k2', 'k3');
    const [master, second, joiner] = hosts;
    const cluster = await installCluster(lab, { layout: 'kubeasz', hosts: [master, second] });
    const names = [master.ip, second.ip, '127.0.0.1'];
    const shared = await lab.pki.issue(cluster.ca, { subject: '/O=k8s/OU=System', cn: 'etcd', names });
    for (const host of [master, second]) {
      const kubelet = await lab.pki.issue(cluster.ca, { cn: `system:node:${host.name}` });
      await host.writeAll([
        ...pairFiles([`${DIR}/etcd.pem`, `${DIR}/etcd-key.pem`], shared),
        ...pairFiles([`${DIR}/kubelet.pem`, `${DIR}/kubelet-key.pem`], kubelet),
      ]);
      await host.sh(`rm ${DIR}/ca-key.pem`);
    }
    lab.file('clusters/one/ssl/ca-key.pem', cluster.ca.key);
    const apiserver = await installKubeApiserver(master);
    const inventory = (masters) =>
      lab.inventory({
        etcd: hosts.map(({ ip }) => ip),
        kube_master: masters.map(({ ip }) => ip),
        kube_node: ['192.0.2.200'],
        vars: { CLUSTER_NETWORK: 'calico', base_dir: lab.dir, cluster_dir: '{{ base_dir }}/clusters/one' },
      });
    const writer = await cluster.startWriter();

    expect((await apply(lab, inventory([master]))).output).to.include('ezctl setup NAME 06');
    await cluster.assertHealthy(hosts);
    expect(await master.sh('cat /proc/$(pgrep -x kube-apiserver)/cmdline')).to.include(`https://${joiner.ip}:2379`);
    await apiserver.kubectl(['create', 'configmap', 'grown']);
    expect((await joiner.sh(`ls ${DIR}`)).trim().split('\n')).to.have.members(['ca.pem', 'etcd.pem', 'etcd-key.pem']);
    expect(new X509Certificate(await joiner.read(`${DIR}/etcd.pem`)).subject).to.equal('O=k8s\nOU=System\nCN=etcd');

    // Other tests restart API servers for a change of CA.
    await master.sh(
      'systemctl disable --quiet kube-apiserver; systemctl kill -s KILL kube-apiserver; systemctl stop kube-apiserver',
    );
    expect(await refused(lab, hosts, inventory([]), 'redeploy-ca'))
      .to.include('ezctl kca-renew')
      .and.include('Calico on 192.0.2.200 keeps its data in etcd');
    const sums = await Promise.all(hosts.map((host) => host.sh(`sha256sum ${DIR}/*`)));
    const units = await Promise.all(hosts.map((host) => host.read(UNIT)));
    await apply(lab, inventory([]), 'redeploy-ca', '--allow', 'new-ca,unmanaged-clients');
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    // kubeasz's restart_etcd writes its own unit again and restarts, with no new certificates.
    const restart = async (host, i) => {
      await host.sh('sha256sum --check --quiet', { input: `${sums[i].trim()}\n` });
      await host.write(UNIT, units[i]);
      await host.sh('systemctl daemon-reload; systemctl restart etcd');
    };
    await Promise.all(hosts.map(restart));
    await cluster.assertHealthy(hosts);
  });
});
