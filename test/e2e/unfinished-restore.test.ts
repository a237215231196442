import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { followAdvice } from './advice.js';
import { apply, expectSettled, quorate, refused } from './support.js';
import {
  asFirstRelease,
  expectNoIntents,
  INTENTS,
  intentFiles,
  intentsInStatus,
  interruptAfter,
  killBefore,
  restoreOf,
  valueAt,
} from './unfinished-support.js';

const DATA_LOSS = ['--allow', 'data-loss'];
const INTENT_WRITTEN = /record the intent/;

describe('an unfinished restore', () => {
  labTest('is shown, goes on only with data-loss, and can be abandoned until the new cluster exists', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const { clusterId } = await cluster.status(hosts[0]);
    const restore = [...(await restoreOf(cluster, hosts[0])), ...DATA_LOSS];
    const writer = await cluster.startWriter();
    const abandon = async () => {
      await apply(lab, inventory, 'abandon');
      await cluster.assertHealthy(hosts);
      await expectNoIntents(hosts);
      for (const host of hosts) await host.sh('systemctl is-enabled etcd');
      await quorate(lab, 0, ['status', '-i', inventory]);
    };

    await interruptAfter(lab, inventory, INTENT_WRITTEN, ...restore);
    expect(await refused(lab, hosts, inventory)).to.include('data-loss');
    expect(await refused(lab, hosts, inventory, 'restart')).to.include('restore');
    expect((await quorate(lab, 2, ['status', '-i', inventory])).stdout).to.match(/Warning: .*restore[\s\S]*abandon/);
    const [intent] = await intentsInStatus(lab, inventory);
    expect(intent).to.include({ kind: 'rebuild', standing: 'current' });
    const seed = hosts.find((host) => host.name === intent.hosts[0]);
    const stored = JSON.parse(await seed.read((await intentFiles(seed))[0]));
    expect(stored).to.include({ clusterId }).and.include.keys('service', 'operator', 'time');
    await abandon();

    // Every member is fenced, and still has its data.
    await killBefore(lab, inventory, /rename .* aside/, ...restore);
    expect(cluster.running()).to.have.length(0);
    expect(await refused(lab, hosts, inventory)).to.include('data-loss');
    await abandon();
    expect(await writer.stop()).to.include({ lost: 0 });

    await interruptAfter(lab, inventory, INTENT_WRITTEN, ...restore);
    await asFirstRelease(hosts);
    await cluster.etcdctl(['put', 'late', 'written-after-the-interruption']);
    expect(await refused(lab, hosts, inventory)).to.include('data-loss');
    await killBefore(lab, inventory, /add as learner/, ...DATA_LOSS);
    expect(await valueAt(cluster, 'late')).to.equal('');
    const search = 'grep -rls written-after-the-interruption /var/lib/quorate/snapshots || true';
    const snapshots = await Promise.all(hosts.map((host) => host.sh(search)));
    expect(snapshots.join(''), 'a snapshot with the writes that were given up').to.include('.db');

    const restoredWriter = await cluster.startWriter();
    expect(await refused(lab, hosts, inventory, 'abandon')).to.include('quorate apply');
    await asFirstRelease(hosts);
    await apply(lab, inventory);
    await expectNoIntents(hosts);
    await expectSettled(lab, cluster, restoredWriter, inventory, hosts);
  });

  labTest('that a drill left on a joiner replaces nothing, and a damaged intent is named', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, ...drilled] = hosts;
    const giveUpDrill = async (host) => {
      const drill = await installCluster(lab, { hosts: [host] });
      await drill.etcdctl(['put', 'drill', 'yes']);
      const restore = [...(await restoreOf(drill, host)), ...DATA_LOSS];
      await interruptAfter(lab, lab.inventory({ etcd: [host] }), INTENT_WRITTEN, ...restore);
      await host.sh('systemctl disable --now etcd; mv /var/lib/etcd/member /root/drill');
    };
    for (const host of drilled) await giveUpDrill(host);
    await asFirstRelease([drilled[1]]);
    const cluster = await installCluster(lab, { hosts: [first] });
    const { clusterId } = await cluster.status(first);
    const writer = await cluster.startWriter();
    const inventory = lab.inventory({ etcd: [first], new_etcd: drilled });

    const standings = (await intentsInStatus(lab, inventory)).map(({ standing }) => standing);
    expect(standings).to.have.length(2).and.not.include('current');
    await followAdvice(lab, inventory);
    await cluster.assertHealthy(hosts);
    expect(await cluster.status(first)).to.include({ clusterId });
    expect(await valueAt(cluster, 'drill')).to.equal('');

    const path = `${INTENTS}/ca-change.json`;
    const empty = '';
    const lacksOutgoing = JSON.stringify({ formatVersion: 1, kind: 'ca-change', incoming: 'etcd-ca' });
    for (const content of [empty, lacksOutgoing]) {
      await drilled[0].write(path, content);
      const refusal = await refused(lab, hosts, inventory);
      expect(refusal).to.match(/Blocker: .*etcd-2/);
      expect(refusal).to.include(path).and.include('abandon');
      const [damaged] = await intentsInStatus(lab, inventory);
      expect(damaged).to.deep.include({ standing: 'damaged', hosts: ['etcd-2'] });
      await apply(lab, inventory, 'abandon');
      await expectNoIntents(hosts);
    }
    expect(await drilled[0].sh(`grep -rl etcd-ca ${INTENTS}`), 'the file is kept').to.include('ca-change');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
