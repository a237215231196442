import { expect } from 'chai';
import { expectNewCa, SLOW, WITH_WRITER, whileServing } from '../e2e/platform-support.js';
import { apply, expectSettled, refused } from '../e2e/support.js';
import { installCluster, installKubeApiserver, labTest } from '../lab/index.js';
import { KUBESPRAY_CA, kubesprayPair } from '../lab/installers/kubespray.js';

describe('kubespray', () => {
  labTest(
    'grows, replaces a member, follows an address and changes the CA, while an API server serves',
    async (lab) => {
      const hosts = await lab.addHosts('node1', 'node2', 'node3');
      const [first, second, third] = hosts;
      const masters = [first, second];
      const cluster = await installCluster(lab, { layout: 'kubespray', hosts: masters, events: true });
      const apiservers = await Promise.all(masters.map((host) => installKubeApiserver(host)));
      const inventory = () =>
        lab.inventory({
          kube_control_plane: masters,
          etcd: [third],
          'etcd:children': ['kube_control_plane'],
          kube_node: ['worker1 ansible_host=192.0.2.200'],
          hostVars: Object.fromEntries(hosts.map(({ name, ip }) => [name, { ip }])),
        });
      const events = () =>
        Promise.all(masters.map((host) => host.sh('systemctl show -p MainPID etcd-events; cat /etc/etcd-events.env')));
      const eventsBefore = await events();
      const writer = await cluster.startWriter();
      const expectInStep = async () => {
        await cluster.assertHealthy(hosts);
        const [cert, key] = kubesprayPair('admin', third);
        expect(await third.read('/etc/etcd.env')).to.include(`ETCDCTL_KEY=${key}\nETCDCTL_CERT=${cert}\n`);
        // As kubespray's own etcdctl.sh does.
        await third.sh('export $(grep ^ETCDCTL /etc/etcd.env); etcdctl endpoint health');
        for (const host of masters) {
          const flags = await host.sh('cat /proc/$(pgrep -x kube-apiserver)/cmdline');
          const urls = /--etcd-servers=([^\0]*)/.exec(flags)[1].split(',');
          expect(urls).to.have.members(hosts.map(({ ip }) => `https://${ip}:2379`));
          // Its next run copies the first member's files over the others'.
          for (const path of [...kubesprayPair('member', third), cert, key])
            expect(await host.read(path), `${path} on ${host.name}`).to.equal(await third.read(path));
        }
      };

      await whileServing(apiservers, async () => {
        expect((await apply(lab, inventory())).output).to.include('node3 etcd_member_name=etcd3');
        await expectInStep();
        expect((await cluster.members()).map(({ name }) => name)).to.have.members(['etcd1', 'etcd2', 'etcd3']);
        expect(await third.exists('/etc/etcd-events.env')).to.equal(false);

        const { id } = await cluster.status(third);
        // An API server takes half a minute to give up on a member that vanishes, whatever quorate does.
        await third.sh('systemctl stop etcd');
        await third.reinstall();
        await apply(lab, inventory());
        await expectInStep();
        const replaced = await cluster.status(third);
        expect(replaced.id).to.not.equal(id);

        await third.sh('systemctl stop etcd');
        await third.readdress('192.0.2.33');
        await apply(lab, inventory());
        await expectInStep();
        expect((await cluster.status(third)).id).to.equal(replaced.id);
        await cluster.events.assertHealthy();
        expect(await events()).to.deep.equal(eventsBefore);

        // Only the two masters run etcd-events, and it restarts with the new CA.
        expect(await refused(lab, [], inventory(), 'redeploy-ca', ...WITH_WRITER)).to.include(
          'etcd-events loses its quorum',
        );
        await apply(lab, inventory(), 'redeploy-ca', '--allow', 'unmanaged-clients,downtime');
        await expectInStep();
      });

      const leaves = masters.flatMap((host) => ['member', 'admin', 'node'].map((use) => kubesprayPair(use, host)[0]));
      for (const host of masters) await expectNewCa(host, KUBESPRAY_CA, cluster.ca.cert, leaves);
      for (const apiserver of apiservers) await apiserver.kubectl(['create', 'configmap', apiserver.host.name]);
      // It shares the certificates, so it had to be restarted with the new CA.
      await cluster.events.assertHealthy();
      await expectSettled(lab, cluster, writer, inventory(), hosts);
    },
    SLOW,
  );
});
