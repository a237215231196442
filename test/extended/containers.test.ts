import { join } from 'node:path';
import { expect } from 'chai';
import { SLOW } from '../e2e/platform-support.js';
import { apply, expectSettled, refused } from '../e2e/support.js';
import { artifactOnHost, installBinaries, labTest, waitFor } from '../lab/index.js';
import { installKubelet } from '../lab/installers/kubelet.js';
import {
  BUNDLE,
  installBundle,
  installOpenShiftPod,
  installOpenShiftRunc,
  POD_DIR,
} from '../lab/installers/openshift-containers.js';

const addMasters = (lab) =>
  Promise.all(['master-1', 'master-2'].map((name) => lab.addHost(name, { flavour: 'containers' })));

describe('etcd in a container', () => {
  labTest(
    "clones OpenShift 3.11's static pod with its etcd.conf, then forces and restores it",
    async (lab) => {
      const hosts = await addMasters(lab);
      const [first, second] = hosts;
      await Promise.all(hosts.map((host) => installKubelet(host, POD_DIR)));
      const cluster = await installOpenShiftPod(lab, first);
      const writer = await cluster.startWriter();
      const both = lab.inventory({ etcd: [first], new_etcd: [second] });

      await apply(lab, both);

      const manifest = await first.read(`${POD_DIR}/etcd.yaml`);
      expect(await second.read(`${POD_DIR}/etcd.yaml`)).to.equal(manifest.replace(first.ip, second.ip));
      expect(await second.read('/etc/etcd/etcd.conf')).to.include('ETCD_NAME=master-2\n');
      await expectSettled(lab, cluster, writer, both, hosts);

      const throughTheLoss = await cluster.startWriter();
      const inventory = lab.inventory({ etcd: [first] });
      const backup = join(lab.dir, 'backup.db');
      const value = () => cluster.etcdctl(['get', 'kept', '--print-value-only']);
      await cluster.etcdctl(['put', 'kept', 'before the backup']);
      await second.powerOff();

      await apply(lab, inventory, 'backup', '-e', `dest=${backup}`);
      await apply(lab, inventory, 'recover-quorum', '--allow', 'data-loss,unfenced');
      await cluster.assertHealthy([first]);
      expect(await throughTheLoss.stop()).to.include({ lost: 0 });
      await cluster.etcdctl(['put', 'kept', 'after the backup']);

      const restore = ['restore', '-e', `snapshot=${backup}`, '--allow', 'data-loss'];
      expect(await refused(lab, [first], inventory, ...restore)).to.include('needs etcdutl');
      await first.sh(`cp ${await artifactOnHost('etcd-3.5')}/usr/bin/etcdutl /usr/local/bin`);
      await apply(lab, inventory, ...restore);

      await expectSettled(lab, cluster, await cluster.startWriter(), inventory, [first]);
      expect(await value()).to.equal('before the backup\n');
    },
    SLOW,
  );

  labTest("clones OpenShift 3.9's unit that runs runc, once the joiner has the bundle", async (lab) => {
    const hosts = await addMasters(lab);
    const [first, second] = hosts;
    const cluster = await installOpenShiftRunc(lab, first);
    const writer = await cluster.startWriter();
    const inventory = lab.inventory({ etcd: [first], new_etcd: [second] });
    expect(await refused(lab, [second], inventory)).to.include(`${BUNDLE}/config.json`);

    await installBundle(second);
    await apply(lab, inventory);

    // Its rehearsal runs beside the container that serves.
    await apply(lab, inventory, 'replace', '-e', 'member=master-2');

    expect(await second.sh('runc list')).not.to.include('rehearsal');
    expect(await second.sh('runc list')).to.match(/^etcd +\d+ +running/m);
    expect(await second.exists('/usr/bin/etcd')).to.equal(false);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('refuses an etcd that a supervisor of its own runs, and says what it found', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, second] = hosts;
    await installBinaries(first, '3.5', '/opt/vendor');
    await first.write('/opt/vendor/supervise', 'while :; do /opt/vendor/etcd --data-dir /srv/etcd; done\n');
    await first.sh('systemd-run --quiet --unit vendor sh /opt/vendor/supervise');
    await waitFor('etcd', () => first.sh('/opt/vendor/etcdctl put key value'));

    const output = await refused(lab, [second], lab.inventory({ etcd: [first], new_etcd: [second] }));

    expect(output)
      .to.include('/opt/vendor/supervise starts etcd in a function, a loop or a condition')
      .and.include('etcdctl member add NAME');
    expect(await first.sh('/opt/vendor/etcdctl member list | wc -l')).to.equal('1\n');
  });
});
