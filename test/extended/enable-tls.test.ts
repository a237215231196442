import { expect } from 'chai';
import { answersAnyone, ENABLE_TLS, expectMutualTls, memberIds } from '../e2e/enable-tls-support.js';
import { apply, expectNothingToDo, expectSettled, quorate } from '../e2e/support.js';
import { killBefore } from '../e2e/unfinished-support.js';
import { installCluster, installKubeApiserver, labTest } from '../lab/index.js';

const THREE = ['etcd-1', 'etcd-2', 'etcd-3'];
const SLOW = { timeoutMs: 300_000 };

describe('enable-tls', () => {
  for (const [layout, version, more] of [
    ['openshift', '3.2', {}],
    ['hardway', '3.3', { password: 'root-password' }],
    ['kubespray', '3.4', { peerAddress: ({ name }) => name, clientAddress: ({ name }) => name }],
    ['sample-config', '3.5', {}],
    ['configfile', '3.7', { password: 'root-password' }],
  ]) {
    labTest(`works on layout ${layout} with etcd ${version}`, async (lab) => {
      const hosts = await lab.addHosts(...THREE);
      const cluster = await installCluster(lab, { hosts, layout, version, tls: false, ...more });
      const inventory = lab.inventory({ etcd: hosts, vars: { etcd_password: more.password } });
      const ids = await memberIds(cluster);
      const writer = await cluster.startWriter(20);

      await apply(lab, inventory, ...ENABLE_TLS);

      await expectMutualTls(lab, cluster, hosts, ids);
      const { longestGapMs, acknowledged } = await expectSettled(lab, cluster, writer, inventory, hosts);
      console.log(`      ${acknowledged} writes, the longest gap ${longestGapMs} ms`);
    });
  }

  labTest(
    'moves a lone member and a real API server in two runs, and the cluster then grows',
    async (lab) => {
      const hosts = await lab.addHosts(...THREE);
      const [first] = hosts;
      const cluster = await installCluster(lab, { hosts: [first], layout: 'debian' });
      const apiserver = await installKubeApiserver(first);
      await apiserver.kubectl(['create', 'namespace', 'before']);
      const inventory = lab.inventory({ etcd: [first], masters: [first] });
      const ids = await memberIds(cluster);
      const writer = await cluster.startWriter(20);

      await apply(lab, inventory, 'enable-tls', '-e', 'etcd_keep_http=true', '--allow', 'downtime');
      expect(await answersAnyone(lab, [first], 'http'), 'the client and the peer port').to.deep.equal([true, false]);
      await expectNothingToDo(lab, inventory);
      await apply(lab, inventory, 'enable-tls', '--allow', 'downtime,unmanaged-clients');

      await expectMutualTls(lab, cluster, [first], ids);
      await apiserver.waitReady();
      await apiserver.kubectl(['create', 'namespace', 'after']);
      const grown = lab.inventory({ etcd: hosts, masters: [first] });
      await apply(lab, grown);
      await expectMutualTls(lab, cluster, hosts, await memberIds(cluster));
      const { longestGapMs } = await expectSettled(lab, cluster, writer, grown, hosts);
      console.log(`      the longest gap ${longestGapMs} ms`);
    },
    SLOW,
  );

  labTest(
    'keeps quorum on two members with a temporary voter',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2');
      const cluster = await installCluster(lab, { hosts, layout: 'debian' });
      const inventory = lab.inventory({ etcd: hosts, vars: { etcd_temporary_voter: true } });
      const ids = await memberIds(cluster);
      const writer = await cluster.startWriter();

      await apply(lab, inventory, ...ENABLE_TLS);

      await expectMutualTls(lab, cluster, hosts, ids);
      await expectSettled(lab, cluster, writer, inventory, hosts);
    },
    SLOW,
  );

  labTest(
    'is called off, is finished by converge, and mends a disk from before it',
    async (lab) => {
      const hosts = await lab.addHosts(...THREE);
      const cluster = await installCluster(lab, {
        hosts,
        layout: 'configfile',
        tls: false,
        peerAddress: ({ name }) => name,
      });
      const inventory = lab.inventory({ etcd: hosts });
      const ids = await memberIds(cluster);
      const configs = () => Promise.all(hosts.map((host) => host.read('/etc/etcd/etcd.yml')));
      const writer = await cluster.startWriter();

      const original = await configs();
      await killBefore(lab, inventory, /move leadership away/, ...ENABLE_TLS);
      await apply(lab, inventory, 'abandon');
      expect(await configs()).to.deep.equal(original);
      await expectNothingToDo(lab, inventory);

      await killBefore(lab, inventory, /try TLS/, ...ENABLE_TLS);
      const status = await quorate(lab, 2, ['status', '-i', inventory]);
      expect(status.output).to.include('the change from plain HTTP to TLS');
      expect((await quorate(lab, 3, ['apply', 'abandon', '-i', inventory, '--yes'])).output).to.include('Go on');
      await apply(lab, inventory, '--allow', 'unmanaged-clients');
      await expectMutualTls(lab, cluster, hosts, ids);

      await hosts[2].write('/etc/etcd/etcd.yml', original[2]);
      await hosts[2].sh('rm -r /etc/quorate; systemctl restart --no-block etcd');
      await apply(lab, inventory);
      await expectMutualTls(lab, cluster, hosts, ids);
      await expectSettled(lab, cluster, writer, inventory, hosts);
    },
    SLOW,
  );
});
