import { expect } from 'chai';
import { artifact, type Cluster, DEFAULT_VERSION, type Host, type Lab, labTest, waitFor } from '../lab/index.js';
import { installCompose, installComposeOnOneHost } from '../lab/installers/compose.js';
import { installK3s, installRke2 } from '../lab/installers/rancher.js';
import { apply, expectNothingToDo, quorate, refused, untouched } from './support.js';

async function verdicts(lab: Lab, code: number, inventory: string) {
  const { members } = JSON.parse((await quorate(lab, code, ['status', '-i', inventory, '--json'])).stdout);
  return members.map(({ verdict }) => verdict);
}

/** A backup that etcd's own tool restores. Gives what quorate said. */
async function backUp(lab: Lab, inventory: string, name: string) {
  const { output } = await apply(lab, inventory, 'backup', '-e', `dest=${name}.db`);
  const etcdutl = `${await artifact(`etcd-${DEFAULT_VERSION}`)}/usr/bin/etcdutl`;
  const restored = await lab.exec(etcdutl, ['snapshot', 'restore', `${name}.db`, `--data-dir=${name}`]);
  expect(restored.code, restored.stderr).to.equal(0);
  return output;
}

/** Leaves a megabyte free in each database, and has quorate give it back. */
async function defragment(lab: Lab, cluster: Cluster, inventory: string, ...args: string[]) {
  const sizes = async () =>
    JSON.parse(await cluster.etcdctl(['endpoint', 'status', '-w', 'json'])).map(({ Status }) => Status.dbSize);
  await cluster.etcdctl(['put', 'ballast'], { input: 'x'.repeat(1e6) });
  await waitFor('the databases to grow', async () => Math.min(...(await sizes())) > 1e6);
  await cluster.etcdctl(['del', 'ballast']);
  const { header } = JSON.parse(await cluster.etcdctl(['put', 'last', '1', '-w', 'json']));
  await cluster.etcdctl(['compaction', '--physical', String(header.revision)]);
  await apply(lab, inventory, 'defrag', ...args);
  expect(Math.max(...(await sizes()))).to.be.below(5e5);
}

const stopped = (host: Host) => waitFor('etcd to end', () => host.etcdProcesses().length === 0);

describe('members that quorate cannot edit', () => {
  labTest('k3s (a stand-in) is looked after, and its own procedures are named', async (lab) => {
    const all = await lab.addHosts('srv-1', 'srv-2', 'srv-3', 'srv-4');
    const hosts = all.slice(0, 3);
    const cluster = await installK3s(lab, { hosts, dataDir: '/data/k3s' });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    expect(await untouched(hosts, () => verdicts(lab, 0, inventory))).to.deep.equal(Array(3).fill('healthy'));
    expect(await backUp(lab, inventory, 'whole')).to.include('Keep a copy of /data/k3s/server/token');
    await defragment(lab, cluster, inventory);
    expect(await refused(lab, all, lab.inventory({ etcd: hosts, new_etcd: [all[3]] }))).to.include('SERVER:6443');
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await Promise.all(hosts.map((host) => host.sh('systemctl kill -s KILL k3s; systemctl stop k3s')));
    expect(await verdicts(lab, 2, inventory)).to.deep.equal(Array(3).fill('stopped'));
    expect(await refused(lab, hosts, inventory)).to.include('systemctl start k3s.service');
    await backUp(lab, inventory, 'from-disk');
  });

  labTest('RKE2 (a stand-in) is looked after while its pod outlives its unit', async (lab) => {
    const hosts = await lab.addHosts('srv-1');
    const cluster = await installRke2(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    await hosts[0].sh('systemctl stop rke2-server');
    const writer = await cluster.startWriter();

    await expectNothingToDo(lab, inventory);
    await backUp(lab, inventory, 'whole');
    await defragment(lab, cluster, inventory, '--allow', 'downtime');
    expect(await refused(lab, hosts, inventory, 'redeploy-ca')).to.include('rke2 certificate rotate-ca');
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });

  labTest('containers (a stand-in for Compose) are looked after, with certificates that only they see', async (lab) => {
    const hosts = await lab.addHosts('box-1', 'box-2', 'box-3');
    const [, second, third] = hosts;
    const cluster = await installCompose(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    // Without Docker to ask, it is just a process.
    await second.sh('systemctl stop docker');
    const { stdout: facts } = await untouched(hosts, () => quorate(lab, 0, ['facts', '-i', inventory]));
    expect(facts).not.to.include('hunter2');
    const platforms = JSON.parse(facts).hosts.map(({ etcd }) => etcd.platform);
    expect(platforms).to.deep.equal(['Docker Compose', 'process', 'Docker Compose']);
    await backUp(lab, inventory, 'whole');
    await defragment(lab, cluster, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await third.sh('docker compose stop etcd');
    await stopped(third);
    expect(await refused(lab, hosts, inventory))
      .to.match(/box-3 +stopped/)
      .and.include('docker compose up -d etcd');
    await third.sh('systemctl stop docker');
    expect(await refused(lab, hosts, inventory)).to.include(
      'box-3 is unknown: runs no etcd, and its data was not found',
    );
  });

  labTest("three containers on one host's bridge are each defragmented", async (lab) => {
    const host = await lab.addHost('box');
    const services = ['one', 'two', 'three'];
    const cluster = await installComposeOnOneHost(lab, host, services);
    const writer = await cluster.startWriter();

    const alone = lab.inventory({ etcd: [host] });
    expect((await quorate(lab, 2, ['status', '-i', alone])).output).to.include('listed once for each');
    await backUp(lab, alone, 'whole');
    const inventory = lab.inventory({
      etcd: services.map((name) => `${name} ansible_host=${host.ip} etcd_member_name=${name}`),
    });
    expect(await verdicts(lab, 0, inventory)).to.deep.equal(Array(3).fill('healthy'));
    await defragment(lab, cluster, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
