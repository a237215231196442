import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { Cluster, installBinaries, installCluster, installOpenShiftMaster, labTest } from '../lab/index.js';
import { apply, expectSettled, planJson, refused, untouched } from './support.js';

const value = async (cluster, key) => (await cluster.etcdctl(['get', key, '--print-value-only'])).trim();

describe('backup and restore', () => {
  labTest('restores three members from a backup, with the revision bumped, and refuses a corrupt file', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const file = join(lab.dir, 'backup.db');
    await cluster.etcdctl(['put', 'kept', 'before the backup']);
    const during = await cluster.startWriter();

    await untouched(hosts, () => apply(lab, inventory, 'backup', '-e', `dest=${file}`));
    expect(await during.stop()).to.include({ failed: 0, lost: 0 });
    expect(statSync(file).mode & 0o777).to.equal(0o600);
    await cluster.etcdctl(['snapshot', 'status', file]);
    await cluster.etcdctl(['put', 'kept', 'after the backup']);
    const old = await cluster.status(hosts[0]);

    const corrupt = readFileSync(file);
    corrupt[9000] ^= 1;
    writeFileSync(`${file}.bad`, corrupt);
    const allow = ['--allow', 'data-loss'];
    expect(await refused(lab, hosts, inventory, 'restore', '-e', `snapshot=${file}.bad`, ...allow)).to.include(
      'checksum does not match',
    );
    expect(await refused(lab, hosts, inventory, 'restore', '-e', `snapshot=${file}`)).to.include('--allow data-loss');

    await apply(
      lab,
      inventory,
      'restore',
      '-e',
      `snapshot=${file}`,
      '-e',
      `etcd_cluster_id=${old.clusterId}`,
      ...allow,
    );
    const writer = await cluster.startWriter();
    const now = await cluster.status(hosts[0]);
    expect(await value(cluster, 'kept')).to.equal('before the backup');
    expect(now.clusterId).not.to.equal(old.clusterId);
    expect(now.revision).to.be.above(old.revision);
    const stale = await cluster.tryEtcdctl(['get', 'kept', `--rev=${old.revision}`]);
    expect(stale.stderr).to.include('compacted');
    for (const host of hosts) expect(await host.sh('ls -d /var/lib/etcd/member.quorate-*/wal')).to.include('wal');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest(
    'restarts the clients where etcd cannot bump the revision, and names members that it cannot fence',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const [first, ...lost] = hosts;
      const cluster = await installCluster(lab, { hosts, version: '3.4' });
      const master = await installOpenShiftMaster(first);
      const inventory = lab.inventory({ etcd: hosts, masters: [first] });
      const file = join(lab.dir, 'backup.db');
      await cluster.etcdctl(['put', 'kept', 'yes']);
      const masterPid = () => first.sh('systemctl show -p MainPID origin-master-api');
      const pid = await masterPid();
      await Promise.all(lost.map((host) => host.powerOff()));

      await apply(lab, inventory, 'backup', '-e', `dest=${file}`);
      const restore = ['restore', '-e', `snapshot=${file}`];
      expect((await planJson(lab, inventory, ...restore)).risks).to.deep.equal(['data-loss', 'unfenced']);
      await apply(lab, inventory, ...restore, '--allow', 'data-loss,unfenced');

      await cluster.assertHealthy([first]);
      expect(await value(cluster, 'kept')).to.equal('yes');
      expect(await masterPid()).not.to.equal(pid);
      expect(await master.ready()).to.equal(true);

      // This etcd keeps the snapshot's three members in the restored database, and they must not count as voters.
      await first.sh('systemctl stop etcd');
      await apply(lab, lab.inventory({ etcd: [first] }));
      await cluster.assertHealthy([first]);
    },
  );

  labTest('restores on blank hosts, from a backup of a survivor that serves nothing', async (lab) => {
    const [first, second, blank] = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const old = await installCluster(lab, { hosts: [first, second] });
    await old.etcdctl(['put', 'kept', 'yes']);
    await first.sh('systemctl stop etcd');
    await second.powerOff();
    await first.sh('systemctl start --no-block etcd');
    const file = join(lab.dir, 'backup.db');
    await apply(lab, lab.inventory({ etcd: [first] }), 'backup', '-e', `dest=${file}`);
    await first.powerOff();

    await installBinaries(blank);
    const inventory = lab.inventory({ etcd: [blank] });
    await apply(lab, inventory, 'restore', '-e', `snapshot=${file}`, '--allow', 'data-loss,new-ca');
    const cluster = new Cluster(lab, [blank]);
    expect(await value(cluster, 'kept')).to.equal('yes');
    await expectSettled(lab, cluster, await cluster.startWriter(), inventory, [blank]);
  });
});
