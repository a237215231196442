import { expect } from 'chai';
import { parse } from 'yaml';
import { expectNewCa, SLOW, verdicts, WITH_WRITER } from '../e2e/platform-support.js';
import { apply, expectSettled } from '../e2e/support.js';
import { labTest, waitFor } from '../lab/index.js';
import {
  APISERVER_MANIFEST,
  ETCD_MANIFEST,
  installKubeadmApiserver,
  installKubeadmEtcd,
} from '../lab/installers/kubeadm.js';
import { installKubelet } from '../lab/installers/kubelet.js';

describe('kubeadm, stacked', () => {
  labTest(
    'grows, replaces a member, follows an address, changes the CA and mends an interrupted restart',
    async (lab) => {
      const hosts = await Promise.all(
        ['cp-1', 'cp-2', 'cp-3'].map((name) => lab.addHost(name, { flavour: 'containers' })),
      );
      const [first, second, third] = hosts;
      await Promise.all(hosts.map((host) => installKubelet(host)));
      const cluster = await installKubeadmEtcd(lab, [first]);
      const apiserver = await installKubeadmApiserver(first);
      const apiserverManifest = await first.read(APISERVER_MANIFEST);
      const inventory = () => lab.inventory({ etcd: hosts, kube_control_plane: [first] });
      const writer = await cluster.startWriter();
      const expectOwnManifest = async (host) => {
        const [model, pod] = [parse(await first.read(ETCD_MANIFEST)), parse(await host.read(ETCD_MANIFEST))];
        const url = `https://${host.ip}:2379`;
        expect(pod.metadata.annotations).to.deep.equal({ 'kubeadm.kubernetes.io/etcd.advertise-client-urls': url });
        const { command, ...container } = pod.spec.containers[0];
        expect(command).to.include.members([`--name=${host.name}`, `--advertise-client-urls=${url}`]);
        expect(container).to.include.keys('livenessProbe', 'startupProbe');
        expect(model.spec.containers[0]).to.deep.include(container);
        expect(await host.sh('ls /etc/kubernetes/manifests')).to.equal('etcd.yaml\n');
      };

      await apply(lab, inventory());
      await cluster.assertHealthy(hosts);
      await expectOwnManifest(second);

      const { id } = await cluster.status(second);
      await second.reinstall();
      await installKubelet(second);
      await apply(lab, inventory());
      await cluster.assertHealthy(hosts);
      expect((await cluster.status(second)).id).to.not.equal(id);

      const moved = await cluster.status(third);
      await third.readdress('192.0.2.33');
      await apply(lab, inventory());
      await cluster.assertHealthy(hosts);
      expect((await cluster.status(third)).id).to.equal(moved.id);
      await expectOwnManifest(third);

      const pki = '/etc/kubernetes/pki';
      const kubernetesCa = await first.read(`${pki}/ca.crt`);
      const oldCa = await first.read(`${pki}/etcd/ca.crt`);
      await apply(lab, inventory(), 'redeploy-ca', ...WITH_WRITER);
      const leaves = ['server', 'peer', 'healthcheck-client'].map((name) => `${pki}/etcd/${name}.crt`);
      for (const host of hosts) await expectNewCa(host, `${pki}/etcd/ca.crt`, oldCa, leaves);
      await expectNewCa(first, `${pki}/etcd/ca.crt`, oldCa, [`${pki}/apiserver-etcd-client.crt`]);
      expect(await first.read(`${pki}/ca.crt`)).to.equal(kubernetesCa);
      expect(await first.read(APISERVER_MANIFEST)).to.equal(apiserverManifest);
      await apiserver.kubectl(['create', 'configmap', 'after-the-new-ca']);
      // kubeadm signs with the key beside the CA, so its own renewals go on working.
      await first.sh('kubeadm certs renew etcd-healthcheck-client --config /root/kubeadm.yaml');
      await expectNewCa(first, `${pki}/etcd/ca.crt`, oldCa, leaves);

      // The host loses power in the middle of a restart, with its manifest moved away.
      const run = lab.spawnQuorate(['apply', 'restart', '-i', inventory(), '--yes']);
      const parked = await waitFor(
        'a parked manifest',
        async () => {
          for (const host of hosts) if (!(await host.exists(ETCD_MANIFEST))) return host;
        },
        { intervalMs: 1 },
      );
      await parked.powerOff();
      run.child.kill('SIGKILL');
      await run.done;
      await parked.powerOn();
      expect(await parked.exists(ETCD_MANIFEST)).to.equal(false);
      expect(await verdicts(lab, inventory())).to.include({ [parked.name]: 'stopped' });
      await apply(lab, inventory());

      await expectSettled(lab, cluster, writer, inventory(), hosts);
    },
    SLOW,
  );
});
