import { expect } from 'chai';
import { sh } from '../../src/remote/quote.js';
import { installBinaries, labTest, masterInstallCommand } from '../lab/index.js';
import { apply, expectSettled, planJson, quorate, refused } from './support.js';
import { acceptsCa, etcdPids, expectCaReplaced, kinds, threeMasters } from './tls-support.js';

describe('the lost first master', () => {
  labTest('comes back under a new CA with no outage, behind a temporary voter', async (lab) => {
    const { hosts, cluster, masters, ca } = await threeMasters(lab);
    const [lost, ...survivors] = hosts;
    await lost.reinstall();
    const writer = await cluster.startWriter();
    const installer = await masterInstallCommand(lost);
    const inventory = lab.inventory({
      ...{ etcd: survivors, masters: survivors, new_etcd: [lost], new_masters: [lost] },
      hostVars: {
        [lost.name]: { master_install_command: `${installer} && false` },
      },
    });

    const refusal = await refused(lab, hosts, inventory);
    expect(refusal).to.include('--allow downtime,new-ca').and.include('-e etcd_temporary_voter=true');
    expect(refusal).to.include('Clients at 192.0.2.1 are');
    const allow = ['--allow', 'new-ca,unmanaged-clients', '-e', 'etcd_temporary_voter=true'];
    const busy = await refused(lab, hosts, inventory, ...allow, '-e', 'etcd_temporary_peer_port=8443');
    expect(busy).to.include('Port 8443, for the temporary voter, is in use');
    // The installer fails after it has written the master's config, and so must run again.
    const failed = await quorate(lab, 1, ['apply', '-i', inventory, '--yes', ...allow]);
    expect(failed.stderr).to.include('master-1: the command failed');
    await cluster.assertHealthy(hosts);
    const fromHere = {
      master_install_on: 'operator',
      master_install_command: `${sh`ssh -F ${lab.ssh.config} -l root`} "$QUORATE_HOST" ${sh`${installer}`}`,
    };
    const { output } = await apply(lab, inventory, '--allow', 'unmanaged-clients', '-e', JSON.stringify(fromHere));
    expect(output).to.include('install the master, from this machine');

    await expectCaReplaced(lab, hosts, ca);
    expect(etcdPids(hosts)).to.have.length(3);
    for (const master of masters) {
      expect(await master.ready()).to.equal(true);
      expect(await master.loadedUrls()).to.have.length(3);
    }
    await expectSettled(lab, cluster, writer, inventory, hosts);
    expect(etcdPids(hosts)).to.have.length(3);
    await Promise.all(masters.map((master) => master.waitReady()));
  });

  labTest('comes back on etcd 3.2 with the downtime allowed, and says what is left of its master', async (lab) => {
    const { hosts, cluster, masters, ca } = await threeMasters(lab, { version: '3.2' });
    const [lost, ...survivors] = hosts;
    await lost.reinstall();
    await installBinaries(lost, '3.2');
    const writer = await cluster.startWriter();
    const inventory = lab.inventory({ etcd: survivors, masters: survivors, new_etcd: [lost], new_masters: [lost] });

    expect(await refused(lab, hosts, inventory, '--allow', 'new-ca,unmanaged-clients')).to.include('downtime');
    const { output } = await apply(lab, inventory, '--allow', 'new-ca,downtime,unmanaged-clients');

    expect(output).to.match(/Install the master there, with .* in \/etc\/origin\/master\/master-config.yaml/);
    await expectCaReplaced(lab, hosts, ca);
    // The files that quorate left are all that the installer's master lacks.
    await lost.sh(await masterInstallCommand(lost));
    await Promise.all(masters.map((master) => master.waitReady()));
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('comes back under the old CA if its key is anywhere', async (lab) => {
    const { hosts, cluster, ca } = await threeMasters(lab);
    const [lost, ...survivors] = hosts;
    await lost.reinstall();
    await installBinaries(lost);
    const writer = await cluster.startWriter();
    const pids = etcdPids(survivors);
    const inventory = lab.inventory({ etcd: survivors, masters: survivors, new_etcd: [lost] });
    const keyFile = (key: string) => ['-e', `etcd_ca_key_file=${lab.file('ca.key', key)}`];

    const namesake = await lab.pki.newCa({ cn: 'etcd-signer@1500000000' });
    expect(await refused(lab, hosts, inventory, ...keyFile(namesake.key))).to.include('ca.key is not the key of');
    const plan = await planJson(lab, inventory, ...keyFile(ca.key));
    expect(plan.risks).to.deep.equal([]);
    expect(kinds(plan)).to.include('issue-certificates').and.not.include('create-ca');

    await survivors[1].writeAll([
      { path: '/tmp/ca/ca.crt', content: ca.cert },
      { path: '/tmp/ca/ca.key', content: ca.key },
    ]);
    await survivors[1].sh('tar -czf /etc/etcd/etcd_ca.tgz -C /tmp/ca .; rm -r /tmp/ca');
    await apply(lab, inventory);

    expect(etcdPids(survivors)).to.deep.equal(pids);
    expect(await acceptsCa(lab, hosts, ca)).to.not.include(false);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
