import { expect } from 'chai';
import {
  DEFAULT_VERSION,
  type Host,
  installBinaries,
  installCluster,
  installOpenShiftMaster,
  labTest,
} from '../lab/index.js';
import { apply, quorate } from './support.js';

/** These faults spare a rehearsal, which would otherwise find them before the real start does. */
const REHEARSING = 'grep -q quorate-rehearsal /proc/self/cgroup';

/** Makes a unit fail to start while a trusted CA file holds more than one CA. */
async function chokeOnBundle(host: Host, unit: string, file: string) {
  const script = `${REHEARSING} || [ "$(grep -c BEGIN ${file})" = 1 ] || { echo cannot parse the bundle; exit 1; }\n`;
  await host.writeAll([
    { path: `/etc/${unit}.sh`, content: script },
    {
      path: `/etc/systemd/system/${unit}.service.d/choke.conf`,
      content: `[Service]\nExecStartPre=/bin/sh /etc/${unit}.sh\n`,
    },
  ]);
  await host.sh('systemctl daemon-reload');
  return () => host.write(`/etc/${unit}.sh`, '');
}

describe('faults', () => {
  labTest('undoes a join that never starts, and waits for one that is still catching up', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const cluster = await installCluster(lab, { hosts: [first] });
    await installBinaries(joiner, DEFAULT_VERSION, '/opt/real');
    const broken = `#!/bin/sh
      if [ "$1" = --version ] || ${REHEARSING}; then exec /opt/real/etcd "$@"; fi
      echo illegal instruction; exit 1\n`;
    await joiner.write('/usr/bin/etcd', broken, { mode: 0o755 });
    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner] });
    const writer = await cluster.startWriter();

    const { stderr } = await quorate(lab, 1, ['apply', '-i', inventory, '--yes']);
    expect(stderr).to.match(/it never started[\s\S]*illegal instruction[\s\S]*The join was undone/);
    expect(stderr).not.to.include('catching up');
    await cluster.assertHealthy([first]);
    expect((await joiner.trySh('systemctl is-enabled etcd || systemctl is-active etcd')).code).not.to.equal(0);

    // 14 MB at 1 MB/s take longer than the timeout, which counts only while nothing new arrives. For about 8 s
    // nothing does, as the leader repeats its first message at each heartbeat until that one is through.
    await installBinaries(joiner);
    for (let i = 0; i < 14; i++) await cluster.etcdctl(['put', `/big/${i}`], { input: 'x'.repeat(1e6) });
    const throttle = [
      'qdisc',
      'add',
      'dev',
      joiner.port,
      'root',
      'tbf',
      'rate',
      '8mbit',
      'burst',
      '64kb',
      'latency',
      '50ms',
    ];
    expect(await lab.exec('tc', throttle)).to.include({ code: 0 });
    expect((await apply(lab, inventory, '-e', 'etcd_start_timeout=18')).stderr).to.include(
      'running, still catching up',
    );
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });

  labTest('rolls back a change that a member or a client does not survive, before the next host', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const master = await installOpenShiftMaster(hosts[0]);
    const masterCa = '/etc/origin/master/master.etcd-ca.crt';
    const mendMembers = await Promise.all(hosts.map((host) => chokeOnBundle(host, 'etcd', '/etc/etcd/ca.crt')));
    await chokeOnBundle(master.host, 'origin-master-api', masterCa);
    const inventory = lab.inventory({ etcd: hosts, masters: [master.host], vars: { etcd_start_timeout: 12 } });
    const writer = await cluster.startWriter();
    const fail = async () =>
      (await quorate(lab, 1, ['apply', 'redeploy-ca', '-i', inventory, '--yes', '--allow', 'unmanaged-clients']))
        .stderr;
    const pids = () => cluster.running().map(({ pid }) => pid);

    const before = pids();
    expect(await fail()).to.match(/cannot parse the bundle[\s\S]*Rolled back \/etc\/etcd\/ca.crt; it is healthy again/);
    await cluster.assertHealthy(hosts);
    expect(pids().filter((pid) => before.includes(pid))).to.have.length(2);
    for (const host of hosts) expect(await host.read('/etc/etcd/ca.crt')).to.equal(cluster.ca?.cert);

    await Promise.all(mendMembers.map((mend) => mend()));
    expect(await fail()).to.match(/cannot parse the bundle[\s\S]*Rolled back \S+etcd-ca.crt; it is healthy again/);
    expect(await master.host.read(masterCa)).to.equal(cluster.ca?.cert);
    await master.waitReady();
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
