// Signs that a cluster is in danger though every member runs: alarms, and a config that must not be started.
import { join } from 'node:path';
import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { followAdvice } from './advice.js';
import { apply, expectSettled, planJson, quorate, refused } from './support.js';

const MEGABYTE = 'x'.repeat(1_000_000);

/** `status` exits 2, and both it and `plan` name the alarm and the command that mends it. */
async function expectAlarmShown(lab, inventory, alarm, command) {
  expect((await quorate(lab, 2, ['status', '-i', inventory])).stdout)
    .to.include(alarm)
    .and.include(command);
  const { findings } = await planJson(lab, inventory);
  expect(findings.find(({ message }) => message.includes(alarm))?.fix, JSON.stringify(findings)).to.include(command);
}

async function curl(lab, host, path, ...flags) {
  const { code, stdout, stderr } = await lab.exec('curl', ['-fsS', ...flags, `http://${host.ip}:2379${path}`]);
  expect(code, stderr).to.equal(0);
  return stdout;
}

describe('alarms', () => {
  labTest('CORRUPT: backup avoids the member that it names, and replace mends it', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, layout: 'debian' });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const file = join(lab.dir, 'backup.db');
    const backup = ['backup', '-e', `dest=${file}`];
    const snapshotsServed = async (host) =>
      Number(/^grpc_server_started_total\{grpc_method="Snapshot".* (\d+)$/m.exec(await curl(lab, host, '/metrics'))[1]);

    // The alarm names the very member that a backup would copy. It is raised as etcd's own check raises it.
    const [{ host: favourite }] = (await planJson(lab, inventory, ...backup)).steps;
    const corrupt = hosts.find(({ name }) => name === favourite);
    const { id } = await cluster.status(corrupt);
    const alarm = { action: 'ACTIVATE', alarm: 'CORRUPT', memberID: BigInt(`0x${id}`).toString() };
    await curl(lab, corrupt, '/v3/maintenance/alarm', '-d', JSON.stringify(alarm));
    expect(await cluster.etcdctl(['alarm', 'list'])).to.include('CORRUPT');

    await apply(lab, inventory, ...backup);
    await cluster.etcdctl(['snapshot', 'status', file]);
    await expectAlarmShown(lab, inventory, 'CORRUPT', `quorate apply replace -e member=${corrupt.name}`);
    expect(await snapshotsServed(corrupt)).to.equal(0);
    await apply(lab, inventory, 'replace', '-e', `member=${corrupt.name}`);

    expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');
    expect((await cluster.status(corrupt)).id).to.not.equal(id);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('NOSPACE: it is shown, and a joiner whose database passes the quota is no success', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    // Compaction is slowed, as it is in a large database.
    const settings = { 'quota-backend-bytes': 32_000_000, 'experimental-compaction-batch-limit': 1 };
    const cluster = await installCluster(lab, { hosts, settings });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const put = () => cluster.tryEtcdctl(['put', 'big'], { input: MEGABYTE });
    for (let i = 0; i < 50 && (await put()).code === 0; i++);

    await expectAlarmShown(lab, inventory, 'NOSPACE', 'quorate apply defrag');
    await followAdvice(lab, inventory);

    // The members stay small, as they compact in good time. A joiner replays the log faster than it can compact.
    for (let round = 0; round < 3; round++) {
      for (let i = 0; i < 6; i++) await cluster.etcdctl(['put', 'big'], { input: MEGABYTE });
      await cluster.etcdctl(['compact', '--physical', `${(await cluster.status(hosts[0])).revision}`]);
      await cluster.etcdctl(['defrag']);
    }
    const replace = await lab.quorate(['apply', 'replace', '-e', 'member=etcd-3', '-i', inventory, '--yes']);
    expect(replace.code, replace.stderr).to.be.oneOf([0, 1]);
    if (replace.code === 1) {
      expect(replace.stderr).to.include('quorate apply defrag');
      await apply(lab, inventory, 'defrag');
    }

    for (const on of hosts) await cluster.etcdctl(['put', 'small', 'fits'], { on });
    expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('no member starts with force-new-cluster, and a command waits for each member to serve', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const namesTheFlag = /etcd-2.*force.new.cluster/i;

    await hosts[1].sh('echo ETCD_FORCE_NEW_CLUSTER=true >> /etc/etcd/etcd.conf');
    expect(await refused(lab, hosts, inventory, 'restart')).to.match(namesTheFlag);
    expect((await lab.quorate(['status', '-i', inventory])).stdout).to.match(namesTheFlag);
    await hosts[1].sh('systemctl stop etcd');
    expect(await refused(lab, hosts, inventory)).to.match(namesTheFlag);
    await hosts[1].sh('sed -i /FORCE_NEW_CLUSTER/d /etc/etcd/etcd.conf');
    await apply(lab, inventory);
    await cluster.assertHealthy(hosts);

    // Like a reboot, it returns while the member is down. Each host notes when its member went, and when it was back.
    const run = `date +%s%3N > /root/down; systemctl stop etcd
      systemd-run --no-block sh -c 'sleep 3; date +%s%3N > /root/back; systemctl start etcd'`;
    const playbook = { name: 'Stop, and start later', roles: [{ role: 'command', hosts: 'etcd', vars: { run } }] };
    await apply(lab, inventory, lab.file('later.yml', JSON.stringify(playbook)));

    expect(cluster.running()).to.have.length(3);
    const absences = await Promise.all(hosts.map((host) => host.sh('cat /root/down /root/back')));
    const times = absences.sort().flatMap((text) => text.trim().split('\n'));
    expect(times, 'no two members were down at once').to.deep.equal(times.toSorted());
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
