import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { declaring, openDatabase, SMALL_REQUESTS, takesLargeRequests } from './settings-support.js';
import { apply, expectSettled, quorate, refused } from './support.js';

const CONFIG = '/etc/etcd/etcd.conf';

describe('declared settings', () => {
  labTest('are checked, applied and rolled back, and a member is moved and renamed', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const configs = () => Promise.all(hosts.map((host) => host.read(CONFIG)));
    const installed = await configs();
    const writer = await cluster.startWriter();
    const etcd_settings = JSON.stringify({ ...SMALL_REQUESTS, 'quota-backend-bytes': null });
    const inventoryWith = (hostVars = {}) => lab.inventory({ etcd: hosts, vars: { etcd_settings }, hostVars });
    let inventory = inventoryWith();

    const misspelt = declaring({ etcd_settings: { 'snapshot-cont': 5, 'enable-v2': true } });
    expect(await refused(lab, hosts, inventory, ...misspelt))
      .to.include('Did you mean snapshot-count?')
      .and.match(/enable-v2, which is no setting of etcd 3\.6/);

    // etcd looks at this value only after the point at which a rehearsal ends.
    const fatal = declaring({ etcd_settings: { 'auth-token': 'jwt,sign-method=RS256,priv-key=/etc/os-release' } });
    const { output } = await quorate(lab, 1, ['apply', '-i', inventory, '--yes', ...fatal]);
    expect(output).to.include(`Rolled back ${CONFIG}; it is healthy again`);
    expect(await configs()).to.deep.equal(installed);

    await quorate(lab, 2, ['plan', '-i', inventory, '--detailed-exitcode']);
    await apply(lab, inventory);
    for (const host of hosts) expect(await takesLargeRequests(cluster, host)).to.equal(false);
    expect(await configs()).to.deep.equal(
      installed.map((text) => `${text.replace(/^ETCD_QUOTA_BACKEND_BYTES=.*\n/m, '')}ETCD_MAX_REQUEST_BYTES=102400\n`),
    );

    const leader = await cluster.leader();
    const { id } = await cluster.status(leader);
    inventory = inventoryWith({ [leader.name]: { etcd_data_dir: '/srv/ssd/etcd', etcd_member_name: 'renamed' } });
    const told = await quorate(lab, 0, ['plan', '-i', inventory, '--detailed-exitcode']);
    expect(told.output).to.include('quorate apply reconfigure');
    await apply(lab, inventory, 'reconfigure');
    expect((await cluster.members()).find((member) => member.id === id).name).to.equal('renamed');
    expect(await openDatabase(leader)).to.equal('/srv/ssd/etcd/member/snap/db');
    expect(await leader.sh('ls /var/lib/etcd/*/snap/db')).to.match(/^\/var\/lib\/etcd\/member\.quorate-[^\n]+\n$/);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
