import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { labTest, waitFor } from '../lab/index.js';
import {
  IGNORED_CHECKS,
  installKubeadmCluster,
  installKubeadmPackages,
  kubectl,
} from '../lab/installers/kubeadm-cluster.js';
import { SLOW } from './platform-support.js';
import { apply, expectNothingToDo, quorate, refused } from './support.js';

/** Notes how kubeadm and kubectl are called, and the secrets in the files that kubeadm is given. */
const watchCalls = (host) =>
  host.sh(`for name in kubeadm kubectl; do
    real=$(readlink /usr/local/bin/$name); rm /usr/local/bin/$name
    cat > /usr/local/bin/$name <<END
#!/bin/sh
echo "\\$*" >> /root/calls
cat /run/quorate-kubeadm/config /run/quorate-kubeadm/discovery >> /root/given 2> /dev/null
exec $real "\\$@"
END
    chmod +x /usr/local/bin/$name
  done`);

describe('the lost first control-plane host of a kubeadm cluster', () => {
  labTest(
    'comes back by kubeadm join, though it was the control-plane endpoint and the run is killed',
    async (lab) => {
      const hosts = await Promise.all([1, 2, 3].map((n) => lab.addHost(`cp-${n}`, { flavour: 'containers' })));
      const [lost, second, third] = hosts;
      const cluster = await installKubeadmCluster(lab, hosts);
      const writer = await cluster.startWriter();
      const ids = async () => (await cluster.members({ on: second })).map(({ id }) => id).sort();
      const secrets = () => kubectl(third, 'get secrets --namespace kube-system --output name');
      const before = await ids();
      await kubectl(second, 'label node cp-1 rack=one');
      await lost.reinstall();
      await installKubeadmPackages(lost);
      await Promise.all([lost, second].map(watchCalls));

      // Its kubelet fails until it has joined, so a static pod alone would never start.
      expect(await refused(lab, [], lab.inventory({ etcd: hosts })))
        .to.include('Its kubelet keeps failing')
        .and.include('[kube_control_plane]');

      // kubeadm's checks fail on the lab's kernel, and do so before the member is removed.
      const groups = { etcd: hosts, kube_control_plane: hosts };
      const unfit = await quorate(lab, 1, ['apply', '-i', lab.inventory(groups), '--yes']);
      expect(unfit.stderr).to.include('[ERROR SystemVerification]').and.include('kubeadm_ignore_preflight_errors');
      expect(await ids()).to.deep.equal(before);
      expect(await secrets()).to.equal('');

      // The lab has no network plugin, so no Node is Ready by itself. kubeadm refuses the name of one that is.
      const ready = JSON.stringify({ status: { conditions: [{ type: 'Ready', status: 'True' }] } });
      await kubectl(third, `patch node cp-1 --subresource status --patch '${ready}'`);
      const vars = { kubeadm_ignore_preflight_errors: JSON.stringify(IGNORED_CHECKS) };
      const inventory = lab.inventory({ ...groups, hostVars: { [lost.name]: vars } });
      const killed = lab.spawnQuorate(['apply', '-i', inventory, '--yes']);
      const added = async () =>
        killed.child.exitCode !== null || (await lost.exists('/etc/kubernetes/manifests/etcd.yaml'));
      await waitFor('kubeadm to add its member', added, { timeoutMs: 120_000, intervalMs: 50 });
      expect(killed.child.exitCode, killed.output()).to.equal(null);
      killed.child.kill('SIGKILL');
      await killed.done;
      await waitFor('kubeadm to end with it', async () => !(await lost.exists('/run/quorate-kubeadm')));
      expect(await secrets()).to.include('kubeadm-certs');
      await waitFor('the learner to start', () => lost.sh('ls /var/lib/etcd/member/wal/*.wal'));

      const { output } = await apply(lab, inventory);

      await cluster.assertHealthy(hosts);
      expect((await ids()).filter((id) => before.includes(id))).to.have.length(2);
      // This goes through the control-plane endpoint, and so through the new API server and its member.
      const node = JSON.parse(await second.sh('kubectl --kubeconfig /etc/kubernetes/admin.conf get node cp-1 -o json'));
      expect(node.metadata.labels).to.include({ rack: 'one', 'node-role.kubernetes.io/control-plane': '' });
      expect(await lost.sh('grep -h server: /etc/kubernetes/*.conf | sort -u')).to.match(
        /^ *server: https:..192.0.2.11:6443\n$/,
      );
      expect(await lost.sh('ls -A /etc/kubernetes')).to.not.match(/quorate|bootstrap/);
      expect(await secrets()).to.equal('');

      const used = [...(await lost.read('/root/given')).matchAll(/"(?:token|certificateKey)":"(?:\w+\.)?(\w+)"/g)];
      expect(used.length).to.be.above(3);
      const runs = join(lab.dir, 'state');
      const logs = readdirSync(runs, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      expect(logs).to.not.be.empty;
      const everything = [
        ...[unfit.output, killed.output(), output],
        ...logs.map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8')),
        ...(await Promise.all([lost, second].map((host) => host.sh('cat /root/calls; journalctl -o cat')))),
      ].join('\n');
      for (const [, secret] of used) expect(everything.includes(secret), 'a secret is in the open').to.equal(false);

      await expectNothingToDo(lab, inventory);
      expect(await writer.stop()).to.include({ lost: 0, failed: 0 });
    },
    SLOW,
  );
});
