import { existsSync } from 'node:fs';
import { expect } from 'chai';
import {
  installCluster,
  installOpenShiftMaster,
  installPackage,
  labTest,
  masterInstallCommand,
  OpenShiftMaster,
  waitFor,
  withLab,
} from '../lab/index.js';
import { start } from '../lab/process.js';

describe('the lab', () => {
  labTest('has hosts that SSH reaches, and that can be cut off, moved and reinstalled', async (lab) => {
    const [one, two] = await lab.addHosts('one', 'two');
    const ssh = (target: string, command: string) => lab.exec('ssh', ['-F', lab.ssh.config, target, command]);
    const reachesTwo = async () => (await one.trySh('timeout 1 bash -c ": < /dev/tcp/two/22"')).code === 0;

    const blank = await one.fingerprint();
    expect((await ssh('admin@one', 'sudo id -un; command -v etcd python3 openssl')).stdout).to.equal('root\n');
    expect(await one.fingerprint()).to.equal(blank);
    await one.write('/etc/note', "it's here");
    expect(await one.fingerprint()).to.not.equal(blank);
    expect((await lab.exec('ip', ['route', 'show', 'default'])).stdout).to.equal('');

    await lab.partition([one], [two]);
    expect(await reachesTwo()).to.equal(false);
    await lab.heal();
    await waitFor('the partition to heal', reachesTwo);

    await one.powerOff();
    expect(await one.read('/etc/note')).to.equal("it's here");
    await one.readdress('192.0.2.99');
    await one.powerOn();
    expect((await ssh('root@one', 'echo $SSH_CONNECTION')).stdout).to.include('192.0.2.99');

    await one.reinstall({ updateKnownHosts: false });
    expect(await one.exists('/etc/note')).to.equal(false);
    expect((await ssh('root@one', 'true')).stderr).to.include('IDENTIFICATION HAS CHANGED');
  });

  labTest('sweeps away the lab of a killed process, and no other', async (lab) => {
    const ours = await lab.addHost('ours');
    const doomed = `
      const { Lab } = await import('${import.meta.resolve('../lab/index.ts')}');
      const lab = await Lab.create();
      await lab.addHost('theirs');
      console.log(JSON.stringify([lab.dir, lab.cgroup, '/run/netns/' + lab.name]));
      process.kill(process.pid, 'SIGKILL');`;
    const { stdout } = await start(process.execPath, ['--import=tsx', '--input-type=module', '-e', doomed]).done;

    const next = await withLab(async ({ dir, cgroup }) => [dir, cgroup]);

    await waitFor('the leftovers to go', () => ![...JSON.parse(stdout), ...next].some(existsSync), { timeoutMs: 5000 });
    expect(await ours.sh('uname -n')).to.equal('ours\n');
  });

  labTest('notices an outage, a lost write and a missing voter', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const writer = await cluster.startWriter();
    const deleted = await cluster.etcdctl(['del', '--prefix', '/lab/']);
    await lab.powerCut();
    await cluster.assertHealthy(hosts);
    const report = await writer.stop();
    expect(report.lost).to.be.within(1, Number(deleted));
    expect(report.longestGapMs).to.be.above(400);

    const verdict = await cluster.assertHealthy(hosts.slice(1), { timeoutMs: 0 }).catch((error) => error.message);
    expect(verdict).to.include((await cluster.status(hosts[0])).id);
  });

  labTest('has a master that is ready only while it can use etcd', async (lab) => {
    const [etcd, blank] = await lab.addHosts('etcd-1', 'master-2');
    const cluster = await installCluster(lab, { hosts: [etcd], version: '3.2' });
    const master = await installOpenShiftMaster(etcd);
    await etcd.sh('sed -i s/etcd-1:2379/other:2379/ /etc/origin/master/master-config.yaml');
    expect(await master.loadedUrls()).to.deep.equal(['https://etcd-1:2379']);

    await cluster.reissueCertificates(-1);
    expect(await master.ready()).to.equal(false);
    await cluster.reissueCertificates();
    expect(await master.ready()).to.equal(true);

    await blank.sh(await masterInstallCommand(blank));
    expect(await blank.read('/etc/origin/master/master-config.yaml')).to.include('https://etcd-1:2379');
    expect(await new OpenShiftMaster(blank).ready()).to.equal(false);
  });

  labTest('installs every layout and version', async (lab) => {
    const cases = [
      { layout: 'debian', version: '3.4' },
      { layout: 'hardway', version: '3.3' },
      { layout: 'configfile', version: '3.5', keyType: 'ec' },
      { layout: 'kubespray', version: '3.5', events: true },
    ] as const;
    for (const options of cases) {
      const host = await lab.addHost(options.layout);
      const cluster = await installCluster(lab, { ...options, hosts: [host] });
      await cluster.assertHealthy();
      expect((await cluster.status(host)).version.slice(0, 3)).to.equal(options.version);
    }
    expect((await lab.cluster?.events?.members())?.map(({ name }) => name)).to.deep.equal(['etcd1-events']);

    const packaged = await lab.addHost('packaged');
    await installPackage(packaged);
    expect(await packaged.sh('etcdctl member list')).to.include('packaged, http://localhost:2380');
  });
});
