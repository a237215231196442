import { expect } from 'chai';
import { expectNothingToDo, quorate } from '../e2e/support.js';
import { discovered, groupsIn, login } from '../e2e/tools-support.js';
import { installCluster, installOpenShiftMaster, labTest, waitFor } from '../lab/index.js';
import { installComposeOnOneHost } from '../lab/installers/compose.js';
import { installVipManagerAndConfd, waitUntilServed } from '../lab/installers/postgres-clients.js';

describe('quorate discover', () => {
  labTest('makes comments of what it does not reach, and works without quorum', async (lab) => {
    const [master, namesake, ...hosts] = await lab.addHosts('master-1', 'etcd1', 'node-1', 'node-2', 'node-3');
    // kubespray names its members etcd1 and so on, and runs a second cluster beside them.
    const cluster = await installCluster(lab, { hosts, layout: 'kubespray', events: true });
    await installOpenShiftMaster(master);
    await master.sh(
      `systemd-run --quiet /opt/lab/node -e "setInterval(() => net.connect(2379, '${hosts[0].ip}').on('error', () => {}), 300)"`,
    );
    await waitFor('a connection', async () => (await hosts[0].sh('ss -tn')).includes(master.ip));
    const members = hosts.map(({ name }) => name);

    const byAddress = await discovered(lab, hosts[2].ip);
    expect(await groupsIn(lab, byAddress.inventory), byAddress.text).to.deep.equal({ etcd: members });
    expect(byAddress.text).to.include(`\n# ${master.ip}\n`).and.include(`node-1 ansible_host=${hosts[0].ip}`);
    await expectNothingToDo(lab, byAddress.inventory);
    await discovered(lab, 'node-3');
    for (const other of [master, namesake])
      expect(await other.sh('journalctl -u ssh')).not.to.match(/Accepted|Connection/);

    const named = await discovered(lab, 'node-1', 'master-1', 'etcd1');
    expect(await groupsIn(lab, named.inventory), named.text).to.deep.equal({ etcd: members, masters: ['master-1'] });
    expect(named.stderr).to.match(/^etcd1 is left out/);
    await expectNothingToDo(lab, named.inventory);
    expect((await quorate(lab, 1, ['discover', 'master-1', ...login(lab)])).stderr).to.include('only a client of');
    expect((await quorate(lab, 1, ['discover', 'etcd1', ...login(lab)])).stderr).to.include('No etcd member');

    const { id } = await cluster.status(hosts[2]);
    await hosts[2].powerOff();
    const short = await discovered(lab, 'node-1');
    expect(await groupsIn(lab, short.inventory)).to.deep.equal({ etcd: ['node-1', 'node-2'] });
    expect(short.text).to.include(`# Member ${id} is left out`).and.include(`\n# etcd3 ansible_host=${hosts[2].ip}\n`);
    expect(short.stderr).to.include('Member etcd3 is only a comment');

    await hosts[2].powerOn();
    await Promise.all(hosts.map((host) => host.sh('systemctl stop etcd')));
    const stopped = await discovered(lab, 'node-2');
    expect(await groupsIn(lab, stopped.inventory), stopped.text).to.deep.equal({ etcd: members });
    expect(stopped.text).to.include('from their disks');
    await quorate(lab, 0, ['apply', '-i', stopped.inventory, '--yes']);
    await cluster.assertHealthy(hosts);
  });

  labTest("lists the clients on the members' hosts, for a user with sudo", async (lab) => {
    const hosts = await lab.addHosts('pg-1', 'pg-2');
    await installCluster(lab, { hosts, layout: 'autobase', keyType: 'ec' });
    await installVipManagerAndConfd(hosts[1], hosts);
    await waitUntilServed(hosts[1], hosts);

    const { stdout } = await quorate(lab, 0, ['discover', 'pg-1', ...login(lab), '-u', 'admin']);
    const inventory = lab.file('discovered.ini', stdout);
    expect(stdout).to.include('ansible_user=admin');
    expect(await groupsIn(lab, inventory), stdout).to.deep.equal({ etcd: ['pg-1', 'pg-2'], etcd_clients: ['pg-2'] });
    await expectNothingToDo(lab, inventory);
  });

  labTest('tells apart the members that share a host', async (lab) => {
    const [host, namesake] = await lab.addHosts('docker-1', 'etcd-b');
    const services = ['etcd-a', 'etcd-b', 'etcd-c'];
    await installComposeOnOneHost(lab, host, services);

    const { inventory, text, stderr } = await discovered(lab, 'docker-1');
    expect(
      [...text.matchAll(/etcd_member_name=(\S+)/g)].map(([, name]) => name),
      text,
    ).to.have.members(services);
    expect(stderr).to.equal('');
    await expectNothingToDo(lab, inventory);
    expect(await namesake.sh('journalctl -u ssh')).not.to.match(/Accepted|Connection/);
  });
});
