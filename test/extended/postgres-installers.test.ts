// What autobase's and Pigsty's next runs depend on. Their real roles were run by hand: see docs/platforms.md.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect } from 'chai';
import { expectNewCa, WITH_WRITER } from '../e2e/platform-support.js';
import { apply, expectNothingToDo, quorate, refused } from '../e2e/support.js';
import { installCluster, labTest } from '../lab/index.js';
import { AUTOBASE_TLS } from '../lab/installers/autobase.js';
import { PIGSTY_CA, pigstyInventory } from '../lab/installers/pigsty.js';
import { installVipManagerAndConfd, waitUntilServed } from '../lab/installers/postgres-clients.js';

describe("the installer's next run", () => {
  labTest('autobase finds one certificate that names all, its CA key, and its clients in step', async (lab) => {
    const [first, second, third, balancer] = await lab.addHosts('pgnode01', 'blank-2', 'blank-3', 'lb');
    const hosts = [first, second, third];
    const cluster = await installCluster(lab, { layout: 'autobase', hosts: [first] });
    await installVipManagerAndConfd(balancer, [first]);
    const inventory = () =>
      lab.inventory({
        etcd_cluster: hosts.map(({ ip }, i) => `${ip} hostname=pgnode0${i + 1}${i > 0 ? ' new_node=true' : ''}`),
        balancers: [balancer.ip],
      });
    const writer = await cluster.startWriter();
    // Its run copies these three from the first host, so it changes nothing only if they are the same everywhere.
    const expectAsAutobaseLeavesIt = async () => {
      await cluster.assertHealthy(hosts);
      for (const file of ['ca.crt', 'server.crt', 'server.key']) {
        const copies = await Promise.all(hosts.map((host) => host.read(`${AUTOBASE_TLS}/${file}`)));
        expect(new Set(copies).size, file).to.equal(1);
      }
      const leaf = new X509Certificate(await first.read(`${AUTOBASE_TLS}/server.crt`));
      expect(leaf.subject).to.equal('O=Autobase\nCN=etcd');
      for (const [i, { ip }] of hosts.entries())
        expect([leaf.checkIP(ip), leaf.checkHost(`pgnode0${i + 1}`)]).to.deep.equal([ip, `pgnode0${i + 1}`]);
      const key = createPrivateKey(await first.read(`${AUTOBASE_TLS}/ca.key`));
      expect(key.asymmetricKeyDetails?.modulusLength).to.equal(4096);
      expect(new X509Certificate(await first.read(`${AUTOBASE_TLS}/ca.crt`)).checkPrivateKey(key)).to.equal(true);
      expect((await cluster.members()).map(({ name }) => name)).to.have.members(['pgnode01', 'pgnode02', 'pgnode03']);
      await waitUntilServed(balancer, hosts);
    };

    expect((await apply(lab, inventory())).output)
      .to.include('virtual IP')
      .and.not.include('kubespray');
    await expectAsAutobaseLeavesIt();

    await third.readdress('192.0.2.33');
    await apply(lab, inventory());
    await expectAsAutobaseLeavesIt();

    const { output } = await apply(lab, inventory(), 'redeploy-ca', ...WITH_WRITER);
    expect(output).to.include('set etcd_tls_cert_regenerate=false');
    await expectAsAutobaseLeavesIt();
    await expectNewCa(balancer, '/etc/confd/tls/etcd/ca.crt', cluster.ca.cert, ['/etc/confd/tls/etcd/server.crt']);
    await expectNothingToDo(lab, inventory());
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });

  labTest('Pigsty finds its names, subjects and password file, and keeps its CA unless told otherwise', async (lab) => {
    const hosts = await lab.addHosts('pg-meta-1', 'pg-test-1');
    const [first, joiner] = hosts;
    const password = 'Not.The.Default';
    const cluster = await installCluster(lab, { layout: 'pigsty', hosts: [first], password });
    const inventory = pigstyInventory(lab, hosts, { seqs: [1, 7], vars: { etcd_root_password: password } });
    const writer = await cluster.startWriter();

    expect((await apply(lab, inventory)).output)
      .to.include(`from ${lab.dir}/${PIGSTY_CA}/ca.key`)
      .and.not.include(password);
    await cluster.assertHealthy(hosts);
    expect((await cluster.members()).map(({ name }) => name)).to.have.members(['etcd-1', 'etcd-7']);
    const leaf = new X509Certificate(await joiner.read('/etc/etcd/server.crt'));
    expect([leaf.subject, leaf.checkHost('etcd-7', { subject: 'never' })]).to.deep.equal([
      'O=pigsty\nOU=etcd\nCN=etcd-7',
      'etcd-7',
    ]);
    const passwordFile = 'stat -c "%U:%G %a" /etc/etcd/etcd.pass; cat /etc/etcd/etcd.pass';
    expect(await joiner.sh(passwordFile)).to.equal(await first.sh(passwordFile));
    expect(await joiner.sh('grep -rl "PRIVATE KEY" /etc/etcd /var/lib/quorate || true')).to.equal(
      '/etc/etcd/server.key\n',
    );
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    const output = await refused(lab, hosts, inventory, 'redeploy-ca', '--allow', 'downtime,unmanaged-clients');
    expect(output).to.include(`Pigsty's next run would put the CA in ${lab.dir}/${PIGSTY_CA} back`);
    await quorate(lab, 0, ['status', '-i', inventory]);
  });
});
