import { cpSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, quorate, untouched } from '../e2e/support.js';
import { expectSnapshotOf, filesIn, leftByTrials } from '../e2e/tools-support.js';
import { installCluster, type Lab, labTest, quote, waitFor } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';
import { run } from '../lab/process.js';
import { sealed } from '../support/snapshot-writer.js';

const QUORATE = `${quote(process.execPath)} ${quote(join(PROJECT, 'dist/src/cli/main.js'))}`;
const PAGE_BYTES = 4096;

const bash = (lab: Lab, script: string) => lab.exec('bash', ['-c', `set -o pipefail; ${script}`]);

describe('backups', () => {
  labTest('go to a directory or a pipe, and are tried', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    await cluster.etcdctl(['put', '/large'], { input: 'x'.repeat(1e6) });
    const writer = await cluster.startWriter();
    const { clusterId } = await cluster.status(hosts[0]);

    const ours = (year: number) => `quorate-${year}0101T000000.000Z-${clusterId}.db`;
    const foreign = ['notes.txt', 'old.db', `${ours(2001)}.gz`, 'quorate-20010101T000000.000Z-abc.db'];
    for (const name of [...foreign, ours(2002), ours(2003)]) lab.file(`backups/${name}`, 'earlier');
    utimesSync(lab.file(`backups/${ours(2004)}.1.part`, ''), 0, 0);
    const before = filesIn(lab, 'backups');
    const backup = `${QUORATE} apply backup -i ${inventory} --yes`;
    const cutShort = await bash(lab, `trap '' XFSZ; ulimit -f 512; ${backup} -e dest=backups -e keep=1`);
    expect(cutShort.code, cutShort.stderr).to.equal(1);
    expect(cutShort.stderr).to.include('cannot be written');
    expect(filesIn(lab, 'backups')).to.deep.equal(before);

    const { stderr } = await untouched(hosts, () =>
      apply(lab, inventory, 'backup', '-e', 'dest=backups', '-e', 'keep=2'),
    );
    const [newest] = filesIn(lab, 'backups').filter((name) => !before.includes(name));
    expect(filesIn(lab, 'backups')).to.have.members([...foreign, ours(2003), newest]);
    const path = join(lab.dir, 'backups', newest);
    expect(stderr).to.include(`Saved ${path}`).and.include(ours(2002));
    expect(statSync(path).mode & 0o777).to.equal(0o600);
    await expectSnapshotOf(lab, cluster, path);

    const piped = await bash(lab, `${backup} -e dest=- | gzip > piped.db.gz && gunzip piped.db.gz`);
    expect(piped.code, piped.stderr).to.equal(0);
    await expectSnapshotOf(lab, cluster, 'piped.db');
    for (const sink of ['| head -c 1', '> /dev/full']) {
      const broken = await bash(lab, `${backup} -e dest=- ${sink}`);
      expect(broken.code, broken.stderr).to.equal(1);
      expect(broken.stderr).to.include('did not take the whole snapshot');
    }
    const onTerminal = await lab.exec('script', ['-qec', `${backup} -e dest=-`, '/dev/null']);
    expect(onTerminal.stdout).to.include('would write a snapshot to the terminal');

    const verify = (file: string) => ['apply', 'verify-backup', '-i', inventory, '-e', `snapshot=${file}`, '--yes'];
    const sound = readFileSync(path);
    lab.file('short.db', sound.subarray(0, -PAGE_BYTES));
    expect((await quorate(lab, 3, verify('short.db'))).output).to.include('cannot be restored');
    lab.file('hollow.db', sealed(Buffer.from(sound.subarray(0, -32)).fill(0, 2 * PAGE_BYTES)));
    expect((await quorate(lab, 1, verify('hollow.db'))).output).to.include('its checksum matches, but');

    // A key with a lease counts like any other.
    const [, lease] = (await cluster.etcdctl(['lease', 'grant', '600'])).split(' ');
    await cluster.etcdctl(['put', '/leased', 'x', `--lease=${lease}`]);
    await apply(lab, inventory, 'backup', '-e', 'dest=leased.db');
    const pids = () => cluster.running().map(({ pid }) => pid);
    const running = pids();
    await quorate(lab, 0, verify('leased.db'));
    const killed = lab.spawnQuorate([...verify(path), '-e', 'member=etcd-2']);
    await waitFor('the trial', () => leftByTrials([hosts[1]]), { intervalMs: 10 });
    killed.child.kill('SIGKILL');
    await waitFor('the trial to be cleared away', async () => (await leftByTrials(hosts)) === '');
    expect(pids()).to.deep.equal(running);
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await Promise.all(hosts.map((host) => host.sh('systemctl stop etcd')));
    await quorate(lab, 0, verify('piped.db'));
    await apply(lab, inventory, 'backup', '-e', 'dest=stopped/');
    await quorate(lab, 0, verify(`stopped/${filesIn(lab, 'stopped')}`));
    await Promise.all(hosts.map((host) => host.powerOff()));
    const refused = await bash(lab, `${backup} -e dest=-`);
    expect(refused, refused.stderr).to.include({ code: 3, stdout: '' });
  });

  labTest('are taken by the timer in the manual', async (lab) => {
    const [keeper, member] = await lab.addHosts('keeper', 'etcd-1');
    const cluster = await installCluster(lab, { hosts: [member] });
    const writer = await cluster.startWriter();
    const libraries = await run('npm', ['query', '#ssh2, #ssh2 *, #execa, #execa *'], { cwd: PROJECT });
    const paths = JSON.parse(libraries).map(({ location }) => location.replace(/^.*?(?=node_modules)/, ''));
    for (const path of ['package.json', 'dist/src', 'playbooks', 'roles', ...paths])
      cpSync(join(PROJECT, path), join(lab.shared, 'quorate', path), { recursive: true, dereference: true });
    const program = '#!/bin/sh\nexec /opt/lab/node /opt/lab/shared/quorate/dist/src/cli/main.js "$@"\n';
    await keeper.writeAll([
      { path: '/usr/local/bin/quorate', content: program, mode: 0o755 },
      { path: '/etc/quorate/hosts', content: '[etcd]\netcd-1\n' },
      { path: '/home/admin/.ssh/id_ed25519', content: readFileSync(lab.ssh.key, 'utf8'), mode: 0o600 },
      { path: '/home/admin/.ssh/known_hosts', content: readFileSync(lab.ssh.knownHosts, 'utf8') },
    ]);
    await keeper.sh('chown -R admin /home/admin');

    const section = readFileSync(join(PROJECT, 'docs/backups.md'), 'utf8').split('## Every night')[1];
    const [service, timer, commands] = [...section.matchAll(/```\w+\n(.*?)```/gs)].map(([, block]) => block);
    for (const unit of [service, timer]) await keeper.write(unit.slice('# '.length, unit.indexOf('\n')), unit);
    await keeper.sh(`trap 'journalctl -u etcd-backup >&2' EXIT\n${commands}`);
    const backups = async () =>
      (await keeper.sh('ls /var/backups/etcd')).split('\n').filter((name) => name.endsWith('.db'));
    expect(await backups()).to.have.length(1);

    // To the timer, a night has gone by.
    await keeper.sh(`systemctl stop etcd-backup.timer
      touch -d '2 days ago' /var/lib/systemd/timers/stamp-etcd-backup.timer; systemctl start etcd-backup.timer`);
    await waitFor('a second backup', async () => (await backups()).length === 2);
    await keeper.sh('systemctl start etcd-backup.service');
    const newest = await keeper.sh(`base64 /var/backups/etcd/${(await backups()).at(-1)}`);
    writeFileSync(join(lab.dir, 'nightly.db'), Buffer.from(newest, 'base64'));
    await expectSnapshotOf(lab, cluster, 'nightly.db');
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await member.sh('systemctl stop ssh');
    await keeper.trySh('systemctl start etcd-backup.service');
    await keeper.sh('systemctl is-failed etcd-backup.service');
    await waitFor('the cause in the journal', () => keeper.sh("journalctl -u etcd-backup | grep 'can be reached'"));
  });
});

describe('defrag', () => {
  labTest('skips the members with little to gain', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts, vars: { etcd_defrag_min_percent: 50, etcd_defrag_min_mb: 2 } });
    for (let i = 0; i < 6; i++) await cluster.etcdctl(['put', '/large'], { input: 'x'.repeat(1e6) });
    await cluster.etcdctl(['del', '/large']);
    await cluster.etcdctl(['put', '/small', 'x']);
    await cluster.etcdctl(['compact', '--physical', `${(await cluster.status(hosts[0])).revision}`]);
    await cluster.etcdctl(['defrag'], { on: hosts[1] });
    const writer = await cluster.startWriter();
    const statuses = async () =>
      JSON.parse(await cluster.etcdctl(['endpoint', 'status', '-w', 'json'])).map(({ Status }) => Status);
    await waitFor('the pages to be free', async () => (await statuses()).every(({ dbSizeInUse }) => dbSizeInUse < 1e6));
    const runs = () =>
      Promise.all(
        hosts.map(
          async (host) => (await host.sh('journalctl -u etcd')).split('"finished defragmenting directory"').length - 1,
        ),
      );

    expect((await apply(lab, inventory, 'defrag')).stdout).to.match(/etcd-2: It is skipped/);
    expect(await runs()).to.deep.equal([1, 1, 1]);
    for (const { dbSize } of await statuses()) expect(dbSize).to.be.below(1e6);
    await apply(lab, inventory, 'defrag');
    expect(await runs()).to.deep.equal([1, 1, 1]);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
