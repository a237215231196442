import { expect } from 'chai';
import { parse } from 'yaml';
import { SLOW } from '../e2e/platform-support.js';
import { apply, expectSettled } from '../e2e/support.js';
import { labTest } from '../lab/index.js';
import { APISERVER_MANIFEST, installKubeadmApiserver, installKubeadmEtcd } from '../lab/installers/kubeadm.js';
import { installKubelet } from '../lab/installers/kubelet.js';

describe('kubeadm, external', () => {
  labTest(
    "grows, and patches the API server's manifest and kubeadm-config",
    async (lab) => {
      const names = ['etcd-1', 'etcd-2', 'etcd-3', 'cp-1'];
      const hosts = await Promise.all(names.map((name) => lab.addHost(name, { flavour: 'containers' })));
      const [first, second, third, master] = hosts;
      const members = [first, second, third];
      await Promise.all(hosts.map((host) => installKubelet(host)));
      const cluster = await installKubeadmEtcd(lab, [first, second], { external: true });
      const apiserver = await installKubeadmApiserver(master, [first, second]);
      const config = async () => {
        const args = ['get', 'configmap', '-n', 'kube-system', 'kubeadm-config', '-o', 'json'];
        return parse(JSON.parse(await apiserver.kubectl(args)).data.ClusterConfiguration);
      };
      const [manifest, before] = [await master.read(APISERVER_MANIFEST), await config()];
      const writer = await cluster.startWriter();

      // Two members restart beside a temporary voter, though no host has an etcd program of its own.
      const pair = lab.inventory({ etcd: [first, second], vars: { etcd_temporary_voter: true } });
      expect((await apply(lab, pair, 'restart')).output).to.include('temporary voter');
      await cluster.assertHealthy([first, second]);

      const inventory = lab.inventory({ etcd: members, kube_control_plane: [master] });
      await apply(lab, inventory);

      const urls = members.map(({ ip }) => `https://${ip}:2379`);
      const expected = manifest.replace(/--etcd-servers=.*/, `--etcd-servers=${urls}`);
      expect(await master.read(APISERVER_MANIFEST)).to.equal(expected);
      expect(await master.sh('ls /etc/kubernetes/manifests')).to.equal('kube-apiserver.yaml\n');
      expect(await master.sh('cat /proc/$(pgrep -x kube-apiserver)/cmdline')).to.include(urls.join());
      before.etcd.external.endpoints = urls;
      expect(await config()).to.deep.equal(before);
      expect(await third.exists('/etc/kubernetes/pki/etcd/ca.key')).to.equal(false);

      // What a restart of the API server leaves if its host loses power in the middle.
      await master.powerOff();
      await master.sh(`mv ${APISERVER_MANIFEST} /etc/kubernetes/kube-apiserver.yaml.quorate-parked`);
      await master.powerOn();
      await apply(lab, inventory);
      expect(await apiserver.ready()).to.equal(true);

      await expectSettled(lab, cluster, writer, inventory, members);
    },
    SLOW,
  );
});
