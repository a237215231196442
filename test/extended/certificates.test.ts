import { X509Certificate } from 'node:crypto';
import { expect } from 'chai';
import { apply, expectSettled, refused } from '../e2e/support.js';
import {
  acceptsCa,
  etcdPids,
  expectCaReplaced,
  expectRenewed,
  expectRestorable,
  servedByAll,
} from '../e2e/tls-support.js';
import { type Host, installCluster, installOpenShiftMaster, type KeyPair, labTest, waitFor } from '../lab/index.js';

const MASTER_CLIENT = '/etc/origin/master/master.etcd-client';
const clientCertificate = async (host: Host) => new X509Certificate(await host.read(`${MASTER_CLIENT}.crt`));

describe('certificates', () => {
  labTest('are renewed with no restart of etcd: when due, when asked, and when expired', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, certDays: 20 });
    const ca = cluster.ca as KeyPair;
    const master = await installOpenShiftMaster(hosts[1]);
    const inventory = lab.inventory({ etcd: hosts, masters: [hosts[1]] });
    const pids = etcdPids(hosts);
    const attributes = () => hosts[0].sh('cd /etc/etcd; stat -c "%n %U %a" server.crt server.key peer.crt peer.key');
    const [installed, owners] = [await servedByAll(lab, hosts), await attributes()];
    const first = await cluster.startWriter();

    await apply(lab, inventory);
    const renewed = await servedByAll(lab, hosts);
    for (const [i, now] of renewed.entries()) {
      expectRenewed(installed[i], now);
      expect(Date.parse(now.validTo)).to.be.above(Date.now() + 365 * 86_400_000);
      expect(Date.parse(now.validFrom), 'for a clock that is behind').to.be.below(Date.now() - 600_000);
    }
    // The JSON gateway dials etcd with the server's certificate, which the installer's was not fit for.
    const tls = cluster.running()[0].tls;
    const gateway = ['-sk', '--cert', `${tls?.cert}`, '--key', `${tls?.key}`, '-d', '{}'];
    await waitFor('the gateway', async () =>
      (await lab.exec('curl', [...gateway, `https://${hosts[0].ip}:2379/v3/maintenance/status`])).stdout.includes(
        'raftIndex',
      ),
    );

    const client = await clientCertificate(hosts[1]);
    await apply(lab, inventory, 'redeploy-certificates');
    for (const [i, now] of (await servedByAll(lab, hosts)).entries()) expectRenewed(renewed[i], now);
    expectRenewed(client, await clientCertificate(hosts[1]));
    expect((await clientCertificate(hosts[1])).keyUsage).to.deep.equal(client.keyUsage);
    expect(await first.stop()).to.include({ failed: 0, lost: 0 });

    const second = await cluster.startWriter();
    await cluster.reissueCertificates(-1);
    const expired = await lab.pki.issue(ca, { cn: 'etcd-2', usages: ['clientAuth'], days: -1 });
    await hosts[1].write(`${MASTER_CLIENT}.crt`, expired.cert);
    await hosts[1].write(`${MASTER_CLIENT}.key`, expired.key);
    await hosts[1].sh('systemctl restart origin-master-api');
    await apply(lab, inventory);

    expect(etcdPids(hosts)).to.deep.equal(pids);
    expect(await attributes()).to.equal(owners);
    expect(await acceptsCa(lab, hosts, ca)).to.not.include(false);
    expect(await master.ready()).to.equal(true);
    await expectSettled(lab, cluster, second, inventory, hosts, { outage: true });
  });

  labTest('are replaced with their CA, once it has expired under running members', async (lab) => {
    const hosts = await lab.addHosts('node1', 'node2', 'node3');
    const days = 25 / 86_400;
    const cluster = await installCluster(lab, { hosts, layout: 'kubespray', caDays: days, certDays: days });
    const ca = cluster.ca as KeyPair;
    const hostVars = Object.fromEntries(hosts.map(({ name }, i) => [name, { etcd_member_name: `etcd${i + 1}` }]));
    const inventory = lab.inventory({ etcd: hosts, hostVars });
    const writer = await cluster.startWriter();
    const expiry = Date.parse(new X509Certificate(ca.cert).validTo);
    await waitFor('the CA to expire', () => Date.now() > expiry + 2000, { timeoutMs: 60_000 });

    expect(await refused(lab, [], inventory)).to.include('The CA has expired');
    await apply(lab, inventory, '--allow', 'new-ca,unmanaged-clients');

    await expectRestorable(lab, hosts[0]);
    await expectCaReplaced(lab, hosts, ca);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('are replaced with their expired CA on two members, and no temporary voter is left', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const days = 25 / 86_400;
    const cluster = await installCluster(lab, { hosts, caDays: days, certDays: days });
    const ca = cluster.ca as KeyPair;
    const inventory = lab.inventory({ etcd: hosts, vars: { etcd_temporary_voter: true } });
    const writer = await cluster.startWriter();
    const expiry = Date.parse(new X509Certificate(ca.cert).validTo);
    await waitFor('the CA to expire', () => Date.now() > expiry + 2000, { timeoutMs: 60_000 });

    const { output } = await apply(lab, inventory, '--allow', 'new-ca,unmanaged-clients');

    expect(output).to.include('run a temporary voter');
    await expectCaReplaced(lab, hosts, ca);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('are replaced after members and a master have restarted with an expired CA', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, version: '3.2' });
    const master = await installOpenShiftMaster(hosts[1]);
    const inventory = lab.inventory({ etcd: hosts, masters: [hosts[1]] });
    const writer = await cluster.startWriter();
    const ca = await lab.pki.newCa({ cn: 'etcd-signer@1400000000', days: -1 });
    for (const host of hosts) {
      const { cert, key } = await lab.pki.issue(ca, { cn: host.name, names: [host.name, host.ip], days: -1 });
      const stems = ['/etc/etcd/server', '/etc/etcd/peer', ...(host === master.host ? [MASTER_CLIENT] : [])];
      await host.writeAll([
        ...stems.map((stem) => ({ path: `${stem}.crt`, content: cert })),
        ...stems.map((stem) => ({ path: `${stem}.key`, content: key })),
        { path: '/etc/etcd/ca.crt', content: ca.cert },
      ]);
    }
    await master.host.write('/etc/origin/master/master.etcd-ca.crt', ca.cert);
    await lab.powerCut();

    await apply(lab, inventory, '--allow', 'new-ca,unmanaged-clients');

    await expectCaReplaced(lab, hosts, ca);
    expect(await master.ready()).to.equal(true);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });
});
