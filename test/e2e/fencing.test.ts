import { expect } from 'chai';
import { installBinaries, installCluster, labTest, waitFor } from '../lab/index.js';
import { followAdvice } from './advice.js';
import { apply, expectSettled, quorate, refused, untouched } from './support.js';
import {
  asFirstRelease,
  expectNoIntents,
  intentsInStatus,
  interruptAfter,
  killBefore,
  restoreOf,
  valueAt,
} from './unfinished-support.js';

const RECOVER = ['recover-quorum', '--allow', 'data-loss,unfenced'];

describe('fencing', () => {
  labTest('leaves alone another cluster on a retired host, and counts every vote out of reach', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, second, third] = hosts;
    const other = await installCluster(lab, { hosts: [second] });
    const cluster = await installCluster(lab, { hosts: [first] });
    const restore = [...(await restoreOf(cluster, first)), '--allow', 'data-loss'];
    await cluster.etcdctl(['put', 'late', 'yes']);
    const otherWriter = await other.startWriter();
    const withRetired = lab.inventory({ etcd: [first], retired_etcd: [second] });

    const { output } = await untouched([second], () => apply(lab, withRetired, ...restore));
    expect(output).to.match(/Warning: .*etcd-2/);
    expect(await valueAt(cluster, 'late')).to.equal('');
    const { members } = JSON.parse((await lab.quorate(['status', '-i', withRetired, '--json'])).stdout);
    expect(members.find(({ host }) => host === 'etcd-2')).to.include({ verdict: 'foreign' });
    await untouched([second], () => apply(lab, withRetired));
    expect(await otherWriter.stop()).to.include({ failed: 0, lost: 0 });

    // The first member's config names no other member, and the inventory calls them new. Only its database knows.
    await second.reinstall();
    await Promise.all([second, third].map((host) => installBinaries(host)));
    const inventory = lab.inventory({ etcd: [first], new_etcd: [second, third] });
    const writer = await cluster.startWriter();
    await apply(lab, inventory);
    await first.sh('systemctl stop etcd');
    await Promise.all([second.powerOff(), third.powerOff()]);
    expect(await refused(lab, [first], inventory, ...restore)).to.match(/--allow \S*unfenced/);

    await Promise.all([second.powerOn(), third.powerOn()]);
    await followAdvice(lab, inventory);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('forces nothing once the lost members are back, and abandons a recovery', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [survivor, ...lost] = hosts;
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const ids = async () => (await cluster.members()).map(({ id }) => id).sort();
    const before = await ids();
    const writer = await cluster.startWriter();
    const fenceAndReturn = async (key) => {
      await Promise.all(lost.map((host) => host.powerOff()));
      await interruptAfter(lab, inventory, /fence/, ...RECOVER);
      expect(survivor.etcdProcesses()).to.have.length(0);
      await Promise.all(lost.map((host) => host.powerOn()));
      await waitFor('the others to take a write', () => cluster.etcdctl(['put', key, 'yes']));
    };

    await fenceAndReturn('first');
    expect((await intentsInStatus(lab, inventory))[0]).to.include({ kind: 'rebuild', standing: 'leftover' });
    await apply(lab, inventory);
    await cluster.assertHealthy(hosts);
    await expectNoIntents(hosts);
    expect(await valueAt(cluster, 'first')).to.equal('yes');

    await fenceAndReturn('second');
    await apply(lab, inventory, 'abandon');
    await cluster.assertHealthy(hosts);
    await expectNoIntents(hosts);
    expect(await valueAt(cluster, 'second')).to.equal('yes');

    // With the others still away, the survivor is put back as it was, and no write can be shown to work.
    await Promise.all(lost.map((host) => host.powerOff()));
    await interruptAfter(lab, inventory, /fence/, ...RECOVER);
    expect(await refused(lab, [survivor], inventory)).to.include('data-loss');
    const abandoned = await lab.quorate(['apply', 'abandon', '-i', inventory, '--yes']);
    expect(abandoned.stdout + abandoned.stderr).to.match(/no quorum/i);
    await expectNoIntents([survivor]);
    await waitFor('the survivor to run', () => survivor.etcdProcesses().length === 1);
    await Promise.all(lost.map((host) => host.powerOn()));
    await cluster.assertHealthy(hosts);

    expect(await ids()).to.deep.equal(before);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('recovers from a survivor that has rebooted, with the others reinstalled or broken', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [survivor, ...lost] = hosts;
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const loseTheOthers = async (key) => {
      const writer = await cluster.startWriter();
      await cluster.etcdctl(['put', key, 'yes'], { on: survivor });
      expect(await writer.stop()).to.include({ lost: 0 });
      // etcd records that a write is committed only along with the next, so a forced cluster may lack the very last.
      await cluster.etcdctl(['put', 'last', 'may be lost'], { on: survivor });
      await Promise.all(lost.map((host) => host.powerOff()));
      await lab.powerCut();
    };

    await loseTheOthers('first');
    await Promise.all(lost.map((host) => host.reinstall().then(() => installBinaries(host))));
    expect(await refused(lab, hosts, inventory)).to.include('recover-quorum');
    await followAdvice(lab, inventory, ['recover-quorum'], ['data-loss']);
    await cluster.assertHealthy(hosts);
    expect(await valueAt(cluster, 'first')).to.equal('yes');

    await loseTheOthers('second');
    const alone = lab.inventory({ etcd: [survivor], broken_etcd: lost });
    expect(await refused(lab, [survivor], alone, 'recover-quorum')).to.include('--allow data-loss,unfenced');
    await killBefore(lab, alone, /start and enable/, ...RECOVER);
    expect(await refused(lab, [survivor], alone, 'abandon')).to.include('quorate apply');
    await asFirstRelease([survivor]);
    await apply(lab, alone, ...RECOVER);
    expect(await valueAt(cluster, 'second')).to.equal('yes');
    await expectNoIntents([survivor]);
    await quorate(lab, 0, ['status', '-i', lab.inventory({ etcd: [survivor] })]);
    await cluster.assertHealthy([survivor]);
  });
});
