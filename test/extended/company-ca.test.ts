import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { companyVault, expectOnCa, SIGN_COMMAND } from '../e2e/company-ca-support.js';
import { SLOW } from '../e2e/platform-support.js';
import { apply, expectNothingToDo, expectSettled, quorate, refused } from '../e2e/support.js';
import { Cluster, installBinaries, installCluster, labTest, waitFor } from '../lab/index.js';
import {
  IGNORED_CHECKS,
  installKubeadmCluster,
  installKubeadmPackages,
  kubectl,
  watchApi,
} from '../lab/installers/kubeadm-cluster.js';

const vars = { etcd_sign_command: SIGN_COMMAND };
const MOVE = ['redeploy-ca', '--allow', 'unmanaged-clients'];
const threeAndVault = (lab) => Promise.all([lab.addHosts('etcd-1', 'etcd-2', 'etcd-3'), companyVault(lab)]);

describe("the company's CA, in further jobs", () => {
  labTest('signs a new cluster, and is learned from its first answer', async (lab) => {
    const [hosts, vault] = await threeAndVault(lab);
    await Promise.all(hosts.map((host) => installBinaries(host)));
    const inventory = lab.inventory({ etcd: hosts, vars });
    await apply(lab, inventory, 'bootstrap');
    const cluster = new Cluster(lab, hosts);
    const writer = await cluster.startWriter();
    await expectOnCa(lab, hosts, [vault.intermediate], vault.root);
    await apply(lab, inventory, 'redeploy-certificates');

    // The members trust the intermediate alone, so its successor is another CA to them.
    await vault.newIntermediate('Company etcd CA 2');
    expect(await refused(lab, hosts, inventory, 'redeploy-certificates')).to.include(
      'redeploy-ca -e etcd_ca_file=FILE',
    );
    await apply(lab, inventory, ...MOVE, '-e', `etcd_ca_file=${lab.file('next.pem', vault.intermediate)}`);
    await expectOnCa(lab, hosts, [vault.intermediate], vault.root);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('turns TLS on under the root, and renews after the intermediate is replaced', async (lab) => {
    const [hosts, vault] = await threeAndVault(lab);
    const cluster = await installCluster(lab, { hosts, layout: 'debian', tls: false });
    const trusted = [vault.root, vault.intermediate];
    const inventory = lab.inventory({ etcd: hosts, vars });
    const file = `etcd_ca_file=${lab.file('chain.pem', trusted.join('').replaceAll('\n', '\r\n'))}`;
    await apply(lab, inventory, 'enable-tls', '--allow', 'unmanaged-clients', '-e', file);
    const writer = await cluster.startWriter();
    await vault.newIntermediate('Company etcd CA 2');
    await apply(lab, inventory, 'redeploy-certificates');
    await expectOnCa(lab, hosts, trusted, vault.root);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('renews without a restart once an intermediate below the trusted root has expired', async (lab) => {
    const [hosts, vault] = await threeAndVault(lab);
    const cluster = await installCluster(lab, { hosts, layout: 'openshift' });
    const inventory = lab.inventory({ etcd: hosts, vars });
    const trusted = [vault.intermediate, vault.root];
    await apply(lab, inventory, ...MOVE, '-e', `etcd_ca_file=${lab.file('chain.pem', trusted.join(''))}`);
    const writer = await cluster.startWriter();

    await vault.newIntermediate('Short CA', '25s');
    const end = Date.parse(new X509Certificate(vault.intermediate).validTo);
    await vault.sh('vault patch pki/issuer/default leaf_not_after_behavior=permit');
    expect(await refused(lab, hosts, inventory, 'redeploy-certificates')).to.include('with its CA Short CA');
    await apply(lab, inventory, 'redeploy-certificates', '-e', 'etcd_renew_days=0');
    expect((await quorate(lab, 0, ['plan', '-i', inventory])).output).to.include('The CA Short CA expires on');
    await sleep(end + 1000 - Date.now());

    const pids = () => hosts.flatMap((host) => host.etcdProcesses().map(({ pid }) => pid));
    const running = pids();
    await vault.newIntermediate('Company etcd CA 3');
    await apply(lab, inventory);
    expect(pids()).to.deep.equal(running);
    await expectOnCa(lab, hosts, trusted, vault.root);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('is moved to in the plan that brings back a lost first host, and then loses its root', async (lab) => {
    const [hosts, vault] = await threeAndVault(lab);
    const cluster = await installCluster(lab, { hosts, layout: 'openshift' });
    const inventory = lab.inventory({ etcd: hosts, vars: { ...vars, etcd_temporary_voter: true } });
    const writer = await cluster.startWriter();
    await hosts[0].reinstall();
    const chain = ['-e', `etcd_ca_file=${lab.file('chain.pem', vault.intermediate + vault.root)}`];
    await apply(lab, inventory, '--allow', 'new-ca,unmanaged-clients', ...chain);
    await expectOnCa(lab, hosts, [vault.intermediate, vault.root], vault.root);
    await apply(lab, inventory, ...MOVE, '-e', `etcd_ca_file=${lab.file('alone.pem', vault.intermediate)}`);
    await expectOnCa(lab, hosts, [vault.intermediate], vault.root);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('is followed to its next intermediate in the middle of a move', async (lab) => {
    const [hosts, vault] = await threeAndVault(lab);
    const cluster = await installCluster(lab, { hosts, layout: 'openshift' });
    const inventory = lab.inventory({ etcd: hosts, vars });
    const writer = await cluster.startWriter();
    const first = `etcd_ca_file=${lab.file('first.pem', vault.intermediate)}`;
    const run = lab.spawnQuorate(['apply', ...MOVE, '-i', inventory, '--yes', '-e', first]);
    await waitFor('the second certificate', () => /\] .*issue .*\] .*issue /s.test(run.output()), { intervalMs: 10 });
    run.child.kill('SIGKILL');
    await run.done;

    await vault.newIntermediate('Company etcd CA 2');
    await apply(lab, inventory, ...MOVE, '-e', `etcd_ca_file=${lab.file('second.pem', vault.intermediate)}`);
    await expectOnCa(lab, hosts, [vault.intermediate], vault.root);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('is moved to by its key, which stays off the hosts, through a run that is killed', async (lab) => {
    const hosts = await lab.addHosts('node1', 'node2', 'node3');
    const cluster = await installCluster(lab, { hosts, layout: 'kubespray' });
    const ca = await lab.pki.newCa({ cn: 'Company CA', keyType: 'ec' });
    const inventory = lab.inventory({ etcd: hosts });
    const key = ['-e', `etcd_ca_key_file=${lab.file('company.key', ca.key)}`];
    const writer = await cluster.startWriter();
    const run = lab.spawnQuorate([
      'apply',
      ...MOVE,
      '-i',
      inventory,
      '--yes',
      ...key,
      '-e',
      `etcd_ca_file=${lab.file('company.pem', ca.cert)}`,
    ]);
    await waitFor('the first restart', () => /\] .*restart etcd.*\] .*add the new CA/s.test(run.output()), {
      intervalMs: 20,
    });
    run.child.kill('SIGKILL');
    await run.done;

    const without = await quorate(lab, 3, ['apply', '-i', inventory, '--yes', '--allow', 'unmanaged-clients,new-ca']);
    expect(without.output).to.include('nothing can sign for the new CA');
    await apply(lab, inventory, '--allow', 'unmanaged-clients', ...key);
    await expectOnCa(lab, hosts, [ca.cert], ca.cert);
    for (const host of hosts)
      expect(
        (await host.trySh('grep -rlF -f - /etc /var/lib/quorate', { input: ca.key.split('\n')[1] })).stdout,
      ).to.equal('');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest(
    'signs for a control plane that joins by kubeadm',
    async (lab) => {
      const hosts = await Promise.all([1, 2, 3].map((n) => lab.addHost(`cp-${n}`, { flavour: 'containers' })));
      const [cluster, vault] = await Promise.all([installKubeadmCluster(lab, hosts), companyVault(lab)]);
      const inventory = lab.inventory({
        etcd: hosts,
        kube_control_plane: hosts,
        vars: { ...vars, kubeadm_ignore_preflight_errors: JSON.stringify(IGNORED_CHECKS) },
      });
      const writer = await cluster.startWriter();
      const api = watchApi(lab, hosts);
      await apply(lab, inventory, ...MOVE, '-e', `etcd_ca_file=${lab.file('ca.pem', vault.intermediate)}`);
      expect(await api.stop()).to.include({ unserved: 0 });
      await hosts[2].reinstall();
      await installKubeadmPackages(hosts[2]);
      expect(await refused(lab, [], inventory)).to.include('Move that file away');
      for (const host of hosts.slice(0, 2)) await host.sh('mv /etc/kubernetes/pki/etcd/ca.key /root');
      await apply(lab, inventory);
      await cluster.assertHealthy(hosts);
      await expectOnCa(lab, hosts, [vault.intermediate], vault.root);
      await kubectl(hosts[2], 'create namespace after');
      await expectNothingToDo(lab, inventory);
      expect(await writer.stop()).to.include({ lost: 0 });
    },
    SLOW,
  );
});
