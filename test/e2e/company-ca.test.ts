import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { installCluster, installOpenShiftMaster, labTest } from '../lab/index.js';
import { companyVault, expectOnCa, SIGN_COMMAND } from './company-ca-support.js';
import { apply, expectSettled, planJson, quorate, refused } from './support.js';
import { acceptsCa } from './tls-support.js';

describe("the company's CA, in Vault", () => {
  labTest('takes over a cluster, and then signs for a join, a new address and a client', async (lab) => {
    const [all, vault] = await Promise.all([lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4'), companyVault(lab)]);
    const [hosts, joiner] = [all.slice(0, 3), all[3]];
    const cluster = await installCluster(lab, { hosts });
    const master = await installOpenShiftMaster(hosts[0]);
    const vars = { etcd_sign_command: SIGN_COMMAND };
    const inventory = lab.inventory({ etcd: hosts, masters: [hosts[0]], vars });
    const writer = await cluster.startWriter();
    const move = ['redeploy-ca', '--allow', 'unmanaged-clients'];
    const file = [
      '-e',
      `etcd_ca_file=${lab.file('company-ca.pem', await vault.sh('vault read -field=certificate pki/cert/ca'))}`,
    ];

    expect(await refused(lab, all, inventory, 'redeploy-certificates')).to.include(
      'which does not lead to CA etcd-signer',
    );
    expect(await refused(lab, all, inventory, ...move)).to.include('-e etcd_ca_file=FILE');
    const { output } = await apply(lab, inventory, ...move, ...file);
    expect(output)
      .to.include('signed by etcd_sign_command')
      .and.include("The installer signs with the outgoing CA's key");
    await expectOnCa(lab, hosts, [vault.intermediate], vault.root);
    expect(await acceptsCa(lab, hosts, cluster.ca)).to.not.include(true);
    expect(await master.ready()).to.equal(true);
    expect((await planJson(lab, inventory, 'redeploy-ca', ...file)).steps).to.deep.equal([]);

    await apply(lab, lab.inventory({ etcd: hosts, new_etcd: [joiner], masters: [hosts[0]], vars }));
    await joiner.readdress('192.0.2.44');
    const grown = lab.inventory({ etcd: all, masters: [hosts[0]], vars });
    await apply(lab, grown);
    await expectOnCa(lab, all, [vault.intermediate], vault.root);

    await quorate(lab, 0, ['cert', 'app', '--out', 'app', '-i', grown]);
    const [cert, key, ca] = ['app.crt', 'app.key', 'ca.crt'].map((name) => join(lab.dir, 'app', name));
    cluster.credentials = { cert, key, ca };
    await cluster.etcdctl(['put', 'by', 'app']);
    cluster.credentials = {};

    const { log } = JSON.parse((await apply(lab, grown, 'redeploy-certificates', '--format', 'json')).stdout);
    expect(readFileSync(log, 'utf8')).to.not.match(/PRIVATE KEY|lab-vault-token/);
    await expectSettled(lab, cluster, writer, grown, all);
  });
});
