import { expect } from 'chai';
import { installCluster, labTest, waitFor } from '../lab/index.js';
import { apply, planJson, refused } from './support.js';

describe('programs on the hosts of an inventory', () => {
  labTest('are told apart by process, so a change of CA names those that it would lock out', async (lab) => {
    const hosts = await lab.addHosts('node1', 'node2');
    const [member, joiner] = hosts;
    const cluster = await installCluster(lab, { layout: 'kubespray', hosts: [member], keyType: 'ec' });
    const inventory = (hostVars = {}) => lab.inventory({ etcd: hosts, hostVars });
    await apply(lab, inventory());
    await cluster.assertHealthy(hosts);
    const risk = async (file = inventory()) =>
      (await planJson(lab, file, 'redeploy-ca')).findings.find((each) => each.risk === 'unmanaged-clients')?.message;
    expect(await risk()).to.equal(undefined);

    const watch = async (host, unit, endpoint, program = 'etcdctl') => {
      await host.sh(`[ -e /usr/local/bin/${program} ] || ln /usr/local/bin/etcdctl /usr/local/bin/${program}
        sed 's/exec etcdctl/exec ${program}/' /usr/local/bin/etcdctl.sh > /root/${unit}
        systemd-run --quiet --unit ${unit} bash /root/${unit} --endpoints ${endpoint} watch hunter2`);
      await waitFor(`${unit} to connect`, () => host.sh(`ss -Htnp state established | grep '"${program}"'`));
    };
    await watch(member, 'local', 'https://127.0.0.1:2379');
    await watch(joiner, 'dns', `https://${member.ip}:2379`, 'coredns');
    expect(await refused(lab, hosts, inventory(), 'redeploy-ca', '--allow', 'downtime')).to.include(
      'etcdctl (local.service) on node1 and coredns (dns.service) on node2',
    );
    expect((await lab.quorate(['facts', '-i', inventory()])).stdout)
      .to.include('coredns')
      .and.not.include('hunter2');

    // The advice: one is stopped, and the other described.
    await member.sh('systemctl stop local');
    await joiner.write('/etc/dns.env', `ENDPOINTS=https://${member.ip}:2379\n`);
    const dns = { name: 'resolver', file: '/etc/dns.env', key: 'ENDPOINTS', reload: 'systemctl restart dns' };
    const declared = inventory({ node2: { etcd_client_configs: JSON.stringify([{ ...dns, health: 'true' }]) } });
    expect(await risk(declared)).to.equal(undefined);

    // A known client does not hide a second program beside it, nor does a container's own network.
    await joiner.sh(`ip netns add pod; ip link add pod0 link eth0 type macvlan; ip link set pod0 netns pod
      ip -n pod addr add 192.0.2.99/24 dev pod0; ip -n pod link set pod0 up
      systemd-run --quiet --unit pod ip netns exec pod etcdctl.sh --endpoints https://${member.ip}:2379 watch key`);
    await waitFor('the container to connect', () => joiner.sh('ip netns exec pod ss -Htn state established | grep .'));
    expect(await risk(declared))
      .to.include('etcdctl (pod.service) on node2')
      .and.not.include('coredns');
  });
});
