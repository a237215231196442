import { expect } from 'chai';
import { apply, expectSettled } from '../e2e/support.js';
import { DEFAULT_VERSION, type Host, installBinaries, installCluster, labTest } from '../lab/index.js';
import { forbidForwarding } from '../lab/ssh.js';

describe('scale-up on other networks', () => {
  labTest(
    'configfile, 3.6: 3 to 5 with IPv6 URLs, while sshd forbids forwarding',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4', 'etcd-5');
      const [etcd, joiners] = [hosts.slice(0, 3), hosts.slice(3)];
      const ip6 = (host: Host) => host.ip6;
      const [cluster] = await Promise.all([
        installCluster(lab, { hosts: etcd, layout: 'configfile', peerAddress: ip6, clientAddress: ip6 }),
        ...joiners.map((host) => installBinaries(host, DEFAULT_VERSION, '/usr/local/bin')),
        ...hosts.map(forbidForwarding),
      ]);
      const tunnel = await lab.exec('ssh', ['-F', lab.ssh.config, '-W', 'localhost:22', 'root@etcd-1']);
      expect(tunnel.stderr).to.include('administratively prohibited');
      const inventory = lab.inventory({ etcd, new_etcd: joiners });
      const writer = await cluster.startWriter();

      await apply(lab, inventory);

      const members = await cluster.members();
      expect(members.flatMap((each) => each.peerURLs)).to.have.members(
        hosts.map((host) => `https://[${host.ip6}]:2380`),
      );
      await expectSettled(lab, cluster, writer, inventory, hosts);
    },
    { ipv6: true },
  );

  labTest(
    'openshift, 3.4: 3 to 4 with a network each for SSH, peers and clients',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4');
      const [etcd, joiner] = [hosts.slice(0, 3), hosts[3]];
      const [cluster] = await Promise.all([
        installCluster(lab, {
          hosts: etcd,
          version: '3.4',
          peerAddress: (host) => host.ips[1],
          clientAddress: (host) => host.ips[2],
        }),
        installBinaries(joiner, '3.4'),
      ]);
      const inventory = lab.inventory({ etcd, new_etcd: [joiner] });
      const writer = await cluster.startWriter();

      await apply(lab, inventory);

      expect((await cluster.members()).find(({ name }) => name === 'etcd-4')).to.deep.include({
        peerURLs: [`https://${joiner.ips[1]}:2380`],
        clientURLs: [`https://${joiner.ips[2]}:2379`],
      });
      await expectSettled(lab, cluster, writer, inventory, hosts);
    },
    { networks: 3 },
  );
});
