import { expect } from 'chai';
import { sh } from '../../src/remote/quote.js';
import { apply, expectNothingToDo, expectSettled, planJson, refused } from '../e2e/support.js';
import {
  installCluster,
  installOpenShiftMaster,
  labTest,
  masterInstallCommand,
  OpenShiftMaster,
  waitFor,
} from '../lab/index.js';
import { installKubelet } from '../lab/installers/kubelet.js';
import { installOpenShiftPod, POD_DIR } from '../lab/installers/openshift-containers.js';

/** Signs on one host, unpacks the result on another, and there reads from etcd with it, as a new master would. */
const signAndUse = (lab, signer, master, dir) => {
  const ssh = sh`ssh -F ${lab.ssh.config} -l root`;
  const tls = '--cacert master.etcd-ca.crt --cert master.etcd-client.crt --key master.etcd-client.key';
  const use = `mkdir -p ${dir} && cd ${dir} && tar -xz && curl -sSf ${tls} https://${signer.ip}:2379/health`;
  return `${ssh} ${signer.name} sh /opt/lab/programs/sign-for-master.sh ${master.name} ${master.ip} | ${ssh} ${master.name} ${sh`${use}`}`;
};

describe("openshift-ansible's next run", () => {
  labTest('finds a CA directory to sign from, for a lost first master and after a change of CA', async (lab) => {
    // This flavour has openssl.
    const hosts = await Promise.all([1, 2, 3].map((n) => lab.addHost(`master-${n}`, { flavour: 'patroni' })));
    const [lost, second, third] = hosts;
    const cluster = await installCluster(lab, { hosts, keyType: 'ec' });
    const masters = await Promise.all(hosts.map((host) => installOpenShiftMaster(host)));
    const expectSigns = async (signer, master) => {
      const { code, stderr } = await lab.exec('sh', ['-c', signAndUse(lab, signer, master, '/root/signed')]);
      expect(code, stderr).to.equal(0);
    };
    await lost.reinstall();
    const writer = await cluster.startWriter();

    // The first of [etcd] is not the first by name.
    const survivors = [third, second];
    const install = `${sh`ssh -F ${lab.ssh.config} -l root ${lost.name} ${await masterInstallCommand(lost)}`}`;
    const runbook = lab.inventory({
      ...{ etcd: survivors, masters: survivors, new_etcd: [lost], new_masters: [lost], new_nodes: [lost] },
      vars: { etcd_temporary_voter: true, master_install_on: 'operator' },
    });
    const command = { master_install_command: `${signAndUse(lab, third, lost, '/etc/origin/master')} && ${install}` };
    await apply(lab, runbook, '--allow', 'new-ca,unmanaged-clients', '-e', JSON.stringify(command));
    await cluster.assertHealthy(hosts);
    await Promise.all(masters.map((master) => master.waitReady()));
    expect(await third.sh('stat -c %a /etc/etcd/ca /etc/etcd/ca/ca.key')).to.equal('700\n600\n');

    // Back in its old place, the host that was lost signs too.
    const inventory = lab.inventory({ etcd: hosts, masters: hosts });
    await expectNothingToDo(lab, inventory);
    await expectSigns(lost, second);

    // A stand-in for the service catalog, which uses the master's certificate.
    const files = ['cacert=ca.crt', 'cert=client.crt', 'key=client.key'];
    const flags = files.map((flag) => `--${flag.replace('=', '=/etc/origin/master/master.etcd-')}`).join(' ');
    await second.sh(`ln -s /usr/bin/etcdctl /usr/bin/service-catalog
      systemd-run --quiet service-catalog ${flags} --endpoints https://${third.ip}:2379 watch /registry`);
    await waitFor('the catalog to connect', () => second.sh('ss -Htnp state established | grep service-catalog'));
    const { findings } = await planJson(lab, inventory, 'redeploy-ca');
    const unmanaged = findings.find(({ risk }) => risk === 'unmanaged-clients');
    expect(unmanaged.message).to.include("OpenShift's service catalog runs on master-2");
    expect(unmanaged.fix).to.include('oc -n kube-service-catalog delete pods');

    // What was issued under the CA before would be handed out again.
    const config = await third.sh('echo "# ours" >> /etc/etcd/ca/openssl.cnf; cat /etc/etcd/ca/openssl.cnf');
    await apply(lab, inventory, 'redeploy-ca', '--allow', 'unmanaged-clients');
    await expectSigns(lost, second);
    await expectSigns(third, lost);
    expect(await third.read('/etc/etcd/ca/openssl.cnf')).to.equal(config);
    expect(await third.sh('ls /etc/etcd/generated_certs.quorate-*')).to.equal(
      'openshift-master-master-1\nopenshift-master-master-1.tgz\n',
    );
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest("installs a 3.11 master before its etcd, as the installer brings the static pod's kubelet", async (lab) => {
    const hosts = await Promise.all([1, 2].map((n) => lab.addHost(`master-${n}`, { flavour: 'containers' })));
    const [first, joiner] = hosts;
    await Promise.all(hosts.map((host) => installKubelet(host, POD_DIR)));
    await joiner.sh('systemctl disable --quiet --now kubelet');
    const cluster = await installOpenShiftPod(lab, first);
    const ca = { cert: await first.read('/etc/etcd/ca/ca.crt'), key: await first.read('/etc/etcd/ca/ca.key') };
    const installed = Object.assign(cluster, { ca });
    await installOpenShiftMaster(first, installed);
    const writer = await cluster.startWriter();
    const groups = { etcd: [first], masters: [first], new_etcd: [joiner], new_masters: [joiner] };

    expect(await refused(lab, [], lab.inventory(groups)))
      .to.include('No kubelet runs on it')
      .and.include('set master_install_command');
    const command = `systemctl enable --quiet --now kubelet && ${await masterInstallCommand(joiner, installed)}`;
    const inventory = lab.inventory({ ...groups, vars: { master_install_command: command } });
    await apply(lab, inventory);

    await cluster.assertHealthy(hosts);
    for (const host of hosts) expect(await new OpenShiftMaster(host).loadedUrls()).to.have.length(2);
    await expectNothingToDo(lab, inventory);
    expect(await writer.stop()).to.include({ lost: 0, failed: 0 });
  });
});
