import { expect } from 'chai';
import { installBinaries, installCluster, installOpenShiftMaster, installPackage, labTest } from '../lab/index.js';
import { apply, expectSettled, quorate, untouched } from './support.js';

const MASTER_CONFIG = '/etc/origin/master/master-config.yaml';

describe('scale-up from one member', () => {
  labTest('openshift, 3.6: 1 to 3 on blank hosts, and the master learns of them', async (lab) => {
    const hosts = await lab.addHosts('master-1', 'etcd-2', 'etcd-3');
    const [first, ...blank] = hosts;
    const cluster = await installCluster(lab, { hosts: [first] });
    const master = await installOpenShiftMaster(first);
    const config = await first.read(MASTER_CONFIG);
    const inventory = lab.inventory({ masters: [first], etcd: [first], new_etcd: blank });
    const writer = await cluster.startWriter();

    const [facts, live] = await untouched(hosts, async () => [
      await quorate(lab, 0, ['facts', '-i', inventory]),
      await quorate(lab, 2, ['plan', '-i', inventory, '--diff', '--detailed-exitcode']),
    ]);
    const offline = await quorate(lab, 0, [
      'plan',
      '-i',
      inventory,
      '--diff',
      '--facts',
      lab.file('f.json', facts.stdout),
    ]);
    expect(offline.stdout).to.equal(live.stdout);

    const applied = await apply(lab, inventory, '-vvv');
    const keys = await Promise.all(
      hosts.map((host) => host.sh('find /etc/etcd /etc/origin -name "*.key" -exec cat {} + || true')),
    );
    const log = await lab.exec('sh', ['-c', 'find state home -type f -exec cat {} +']);
    const keyLines = keys.flatMap((text) => text.match(/^[\w+/]{64}$/gm) ?? []);
    expect(keyLines.length).to.be.above(100);
    expect(log.stdout).to.include('promote');
    const said = facts.output + live.output + applied.output + log.stdout;
    expect(keyLines.filter((line) => said.includes(line))).to.deep.equal([]);

    const urls = hosts.map(({ name }) => `https://${name}:2379`);
    expect(await master.loadedUrls()).to.have.members(urls);
    const edited = await first.read(MASTER_CONFIG);
    expect(edited.replace(/^ *- https:\/\/etcd-[23]:2379\n/gm, '')).to.equal(config);
    for (const host of blank) {
      expect(await host.sh('stat -c %U /proc/$(systemctl show -P MainPID etcd); etcdctl version')).to.match(
        /^etcd\netcdctl version: 3\.6/,
      );
      expect(await host.sh('stat -c "%U %a" /etc/etcd/peer.key /var/lib/etcd')).to.equal('etcd 600\netcd 700\n');
      expect(await host.read('/etc/etcd/etcd.conf')).to.include('ETCD_HEARTBEAT_INTERVAL=200\n');
      expect(await host.exists('/etc/etcd/ca/ca.key'), 'the CA key is not spread').to.equal(false);
    }
    expect((await untouched(hosts, () => apply(lab, inventory))).stdout).to.include('Nothing to do.');
    await expectSettled(lab, cluster, writer, inventory, hosts);
    await master.waitReady();
  });

  labTest("debian, 3.4: 1 to 3 over a package's own cluster, then 3 to 5, through sudo", async (lab) => {
    const hosts = await lab.addHosts('db-1', 'db-2', 'db-3', 'db-4', 'db-5');
    const [first, packaged, ...others] = hosts;
    const [cluster] = await Promise.all([
      installCluster(lab, { hosts: [first], layout: 'debian', version: '3.4' }),
      installPackage(packaged),
      ...others.map((host) => installBinaries(host, '3.4')),
    ]);
    const vars = { ansible_user: 'admin' };
    const writer = await cluster.startWriter();

    const { stdout } = await apply(lab, lab.inventory({ etcd: [first], new_etcd: hosts.slice(1, 3), vars }), 'scaleup');
    expect(stdout).to.match(/db-2 +stale/);
    await cluster.assertHealthy(hosts.slice(0, 3));
    expect(await packaged.sh('find /var/lib/etcd -name "*.wal" | wc -l'), 'its old data is kept').to.equal('2\n');

    const inventory = lab.inventory({ etcd: hosts.slice(0, 3), new_etcd: hosts.slice(3), vars });
    await apply(lab, inventory);
    expect((await cluster.members()).map(({ name }) => name)).to.have.members(hosts.map(({ name }) => name));
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
