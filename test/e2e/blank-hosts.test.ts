import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'chai';
import { artifact, Cluster, installBinaries, installPackage, labTest } from '../lab/index.js';
import { adviceIn } from './advice.js';
import { apply, expectSettled, refused } from './support.js';
import {
  asFirstRelease,
  expectNoIntents,
  interruptAfter,
  killBefore,
  restoreOf,
  valueAt,
} from './unfinished-support.js';

/** Laid out as etcd's release archives are. Gives the flags that name it. */
async function releaseArchive(lab) {
  const path = join(lab.dir, 'etcd-v3.5.16-linux.tar');
  const programs = ['bin/etcd', 'bin/etcdctl', 'bin/etcdutl'];
  const from = `${await artifact('etcd-3.5')}/usr`;
  execFileSync('tar', ['-cf', path, '-C', from, '--transform=s/^bin/etcd-v3.5.16/', ...programs]);
  return ['-e', `etcd_archive=${path}`];
}

describe('blank hosts', () => {
  labTest('get a cluster from an archive, and a restore from one bumps the revision', async (lab) => {
    const [first, second] = await lab.addHosts('etcd-1', 'etcd-2');
    const archive = await releaseArchive(lab);
    const inventory = lab.inventory({ etcd: [first] });

    await apply(lab, inventory, 'bootstrap', ...archive);
    const cluster = new Cluster(lab, [first]);
    await cluster.etcdctl(['put', 'kept', 'yes']);
    const restore = await restoreOf(cluster, first);
    await expectSettled(lab, cluster, await cluster.startWriter(), inventory, [first]);
    const { revision } = await cluster.status(first);

    const elsewhere = lab.inventory({ etcd: [second] });
    await apply(lab, elsewhere, ...restore, ...archive, '--allow', 'data-loss,new-ca');
    const restored = new Cluster(lab, [second]);
    expect(await valueAt(restored, 'kept')).to.equal('yes');
    expect((await restored.status(second)).revision).to.be.above(revision);
    expect((await restored.tryEtcdctl(['get', 'kept', `--rev=${revision}`])).stderr).to.include('compacted');
  });

  labTest('get a cluster from programs alone, however often the run is stopped', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, second] = hosts;
    const inventory = lab.inventory({ etcd: hosts });

    // Packages' lone clusters all have one ID. The data to keep is on the host that comes second.
    await Promise.all(hosts.map((host) => installPackage(host)));
    await second.sh('etcdctl put precious yes');
    const advice = adviceIn(await refused(lab, hosts, inventory));
    const againstTheKeys = advice.filter(
      ({ problem, fix }) => /^etcd-2\b/.test(problem) && /move its data/.test(fix) && !/keys/.test(problem + fix),
    );
    expect(advice).to.have.length.above(0);
    expect(againstTheKeys).to.deep.equal([]);
    expect(await refused(lab, hosts, inventory, 'bootstrap')).to.match(/Blocker: etcd-2/);

    await Promise.all(hosts.map((host) => host.reinstall()));
    await installBinaries(first, '3.5');
    await killBefore(lab, inventory, /issue /, 'bootstrap');
    await interruptAfter(lab, inventory, /record the intent/, 'bootstrap');
    await killBefore(lab, inventory, /add as learner/, 'bootstrap');
    const cluster = new Cluster(lab, [first]);
    const writer = await cluster.startWriter();
    await asFirstRelease(hosts);
    await killBefore(lab, inventory, /promote/, 'bootstrap');
    await apply(lab, inventory, 'bootstrap');

    await expectNoIntents(hosts);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
