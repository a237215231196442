import { expect } from 'chai';
import { apply, expectSettled, quorate } from '../e2e/support.js';
import { type Host, installCluster, labTest } from '../lab/index.js';

const NETWORK = '192.0.2.0/24';

const startUfw = (host: Host) => host.sh('ufw allow 22/tcp && ufw --force enable && systemctl enable --quiet ufw');
const startFirewalld = (host: Host) => host.sh('systemctl enable --quiet --now firewalld && firewall-cmd --state');

describe('firewalls', () => {
  labTest("gives a joiner's ufw and firewalld the ports that its model has open, and no more", async (lab) => {
    const names = ['etcd-1', 'etcd-2', 'etcd-3'];
    const hosts = await Promise.all(names.map((name) => lab.addHost(name, { flavour: 'firewalls' })));
    const [first, second, third] = hosts;
    await Promise.all([startFirewalld(first), startUfw(second), startFirewalld(third)]);
    const peers = `rule family="ipv4" source address="${NETWORK}" service name="etcd-server" accept`;
    await first.sh(`for lasting in --permanent ''; do
      firewall-cmd $lasting --add-port=2379/tcp && firewall-cmd $lasting --add-rich-rule='${peers}'
    done`);
    const cluster = await installCluster(lab, { hosts: [first] });
    const writer = await cluster.startWriter();
    const inventory = lab.inventory({ etcd: [first], new_etcd: [second, third] });

    // A rule of the host's own still shuts its peers out.
    const denial = `deny proto tcp from ${first.ip} to any port 2380`;
    await second.sh(`ufw ${denial}`);
    const rules = await second.sh('ufw show added');
    const failed = await quorate(lab, 1, ['apply', '-i', inventory, '--yes']);
    expect(failed.stdout).to.include(`open port 2380 to ${NETWORK}; 2379 to anyone in ufw, as on etcd-1`);
    expect(failed.stderr).to.include('etcd-1 still cannot reach etcd-2');
    expect(await second.sh('ufw show added')).to.equal(rules);
    expect(await cluster.members()).to.have.length(1);

    await second.sh(`ufw delete ${denial}`);
    await apply(lab, inventory);

    expect((await second.sh('ufw show added')).match(/.*23(79|80).*/g)).to.have.members([
      'ufw allow in on eth0 to any port 2379 proto tcp',
      `ufw allow in on eth0 from ${NETWORK} to any port 2380 proto tcp`,
    ]);
    expect(
      await third.sh('firewall-cmd --permanent --list-ports; firewall-cmd --permanent --list-rich-rules'),
    ).to.equal(`2379/tcp\nrule family="ipv4" source address="${NETWORK}" port port="2380" protocol="tcp" accept\n`);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
