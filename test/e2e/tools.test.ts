import { expect } from 'chai';
import { installCluster, installOpenShiftMaster, labTest } from '../lab/index.js';
import { apply, expectNothingToDo, quorate, untouched } from './support.js';
import { discovered, expectSnapshotOf, filesIn, groupsIn, leftByTrials, login, putWith } from './tools-support.js';

describe('the tools for the person on call', () => {
  labTest('work from one host name', async (lab) => {
    const [outsider, ...hosts] = await lab.addHosts('master-9', 'etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    await Promise.all([installOpenShiftMaster(hosts[2]), installOpenShiftMaster(outsider)]);
    const writer = await cluster.startWriter();

    const { inventory, stderr } = await untouched(hosts, () => discovered(lab, 'etcd-2'));
    expect(await groupsIn(lab, inventory)).to.deep.equal({ etcd: ['etcd-1', 'etcd-2', 'etcd-3'], masters: ['etcd-3'] });
    expect(stderr).to.equal('');
    expect(await outsider.sh('journalctl -u ssh')).not.to.match(/Accepted|Connection/);
    await expectNothingToDo(lab, inventory);

    const value = `$(id) "two words" 'quoted' \\ ; *`;
    await quorate(lab, 0, ['etcdctl', '-i', 'etcd-1,etcd-2, etcd-3', ...login(lab), '--', 'put', '/a key', value]);
    expect(await cluster.etcdctl(['get', '/a key', '--print-value-only'])).to.equal(`${value}\n`);
    const { stdout } = await quorate(lab, 0, ['cert', 'reporting', '-i', inventory, '--out', 'reporting']);
    expect(await putWith(lab, stdout, '/report')).to.include({ code: 0, stdout: 'OK\n' });

    await apply(lab, inventory, 'backup', '-e', 'dest=backups/', '-e', 'keep=1');
    const backup = `backups/${filesIn(lab, 'backups')}`;
    await expectSnapshotOf(lab, cluster, backup);
    await apply(lab, inventory, 'verify-backup', '-e', `snapshot=${backup}`);
    expect(await leftByTrials(hosts)).to.equal('');

    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
