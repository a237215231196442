import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { ENABLE_TLS, expectMutualTls, memberIds } from './enable-tls-support.js';
import { apply, expectSettled, quorate, refused } from './support.js';

describe('enable-tls', () => {
  labTest("takes Debian's plain cluster to mutual TLS, with no failed write", async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, layout: 'debian' });
    const inventory = lab.inventory({ etcd: hosts });
    const ids = await memberIds(cluster);
    const writer = await cluster.startWriter();

    const refusal = await refused(lab, hosts, inventory, 'enable-tls');
    expect(refusal).to.include('connected from 192.0.2.1').and.include('etcd_keep_http=true');
    await apply(lab, inventory, ...ENABLE_TLS);

    await expectMutualTls(lab, cluster, hosts, ids);
    await quorate(lab, 0, ['plan', 'enable-tls', '-i', inventory, '--detailed-exitcode']);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
