import { expect } from 'chai';
import {
  type Cluster,
  type Host,
  installCluster,
  installOpenShiftMaster,
  type KeyPair,
  labTest,
} from '../lab/index.js';
import { apply, expectNothingToDo, expectSettled, planJson, refused } from './support.js';
import { etcdPids, kinds, served } from './tls-support.js';

const ids = async (cluster: Cluster) => (await cluster.members()).map((member) => member.id).sort();

async function expectListedWhereTheyAre(cluster: Cluster, hosts: Host[]) {
  const members = await cluster.members();
  expect(members.flatMap((member) => member.peerURLs)).to.have.members(hosts.map(({ ip }) => `https://${ip}:2380`));
  expect(members.flatMap((member) => member.clientURLs)).to.have.members(hosts.map(({ ip }) => `https://${ip}:2379`));
}

describe('a changed address', () => {
  labTest('keeps the ID and data of one member of three, then of two; replace gives a new ID', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const master = await installOpenShiftMaster(hosts[0]);
    await hosts[0].sh(`sed -i 's|//etcd-\\(.\\):|//192.0.2.1\\1:|' /etc/origin/master/master-config.yaml
      systemctl restart origin-master-api`);
    const inventory = () => lab.inventory({ etcd: hosts, masters: [hosts[0]] });
    const before = await ids(cluster);
    const first = await cluster.startWriter();

    await hosts[2].readdress('192.0.2.33');
    await apply(lab, inventory());
    await expectListedWhereTheyAre(cluster, hosts);
    expect(await ids(cluster)).to.deep.equal(before);
    expect((await served(lab, hosts[2], 2380)).subjectAltName).to.equal('DNS:etcd-3, IP Address:192.0.2.33');
    expect(await master.loadedUrls()).to.have.members(hosts.map(({ ip }) => `https://${ip}:2379`));
    await expectNothingToDo(lab, inventory());

    await hosts[2].readdress('192.0.2.43');
    await apply(lab, inventory(), 'replace', '-e', 'member=etcd-3');
    await expectListedWhereTheyAre(cluster, hosts);
    const replaced = await ids(cluster);
    expect(replaced.filter((id) => before.includes(id))).to.have.length(2);
    expect(await master.loadedUrls()).to.have.members(hosts.map(({ ip }) => `https://${ip}:2379`));
    expect(await first.stop()).to.include({ failed: 0, lost: 0 });

    const second = await cluster.startWriter();
    await Promise.all([hosts[0].readdress('192.0.2.51'), hosts[1].readdress('192.0.2.52')]);
    await apply(lab, inventory());
    await expectListedWhereTheyAre(cluster, hosts);
    expect(await ids(cluster)).to.deep.equal(replaced);
    expect(await master.loadedUrls()).to.have.members(hosts.map(({ ip }) => `https://${ip}:2379`));
    await expectSettled(lab, cluster, second, inventory(), hosts, { outage: true });
  });

  labTest('updates a stale peer URL with no restart, and loses nothing when all have moved', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = () => lab.inventory({ etcd: hosts });
    const first = await cluster.startWriter();

    // Mended by hand but for the member list. It dials out, so it looks healthy.
    await hosts[2].powerOff();
    await hosts[2].readdress('192.0.2.33');
    const leaf = await lab.pki.issue(cluster.ca as KeyPair, { cn: 'etcd-3', names: ['etcd-3', '192.0.2.33'] });
    await hosts[2].sh(`cd /etc/etcd; sed -i 's/192.0.2.13/192.0.2.33/g' etcd.conf
      echo '${leaf.cert}' | tee server.crt > peer.crt; echo '${leaf.key}' | tee server.key > peer.key`);
    await hosts[2].powerOn();
    await cluster.assertHealthy(hosts);
    const pids = etcdPids(hosts);
    expect(kinds(await planJson(lab, inventory()))).to.include('update-member');
    await apply(lab, inventory());
    await expectListedWhereTheyAre(cluster, hosts);
    expect(etcdPids(hosts)).to.deep.equal(pids);
    expect(await first.stop()).to.include({ failed: 0, lost: 0 });

    const second = await cluster.startWriter();
    await Promise.all(hosts.map((host, i) => host.readdress(`192.0.2.${51 + i}`)));
    expect(await refused(lab, [], inventory())).to.include('Give one of them its old address back');
    await hosts[0].readdress('192.0.2.11');
    await apply(lab, inventory());
    await expectListedWhereTheyAre(cluster, hosts);
    await expectSettled(lab, cluster, second, inventory(), hosts, { outage: true });
  });

  labTest('moves a one-member cluster', async (lab) => {
    const hosts = await lab.addHosts('etcd-1');
    const cluster = await installCluster(lab, { hosts, layout: 'configfile', version: '3.4' });
    const before = await ids(cluster);
    const writer = await cluster.startWriter();

    await hosts[0].readdress('192.0.2.31');
    const inventory = lab.inventory({ etcd: hosts });
    await apply(lab, inventory);

    await expectListedWhereTheyAre(cluster, hosts);
    expect(await ids(cluster)).to.deep.equal(before);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });
});
