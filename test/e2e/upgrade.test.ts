import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { logOfThisStart, moveTo } from './release-support.js';
import { expectSettled } from './support.js';

describe('upgrade and downgrade', () => {
  labTest('go from 3.4 to 3.7 and back one under a writer, with the settings carried over', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const settings = {
      debug: false,
      logger: 'capnslog',
      'enable-v2': false,
      'snapshot-count': 20_000,
      'experimental-initial-corrupt-check': true,
      'experimental-compaction-batch-limit': 700,
    };
    // In this layout they are flags, and etcd exits on one that it does not know.
    const cluster = await installCluster(lab, { hosts, version: '3.4', layout: 'hardway', settings });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    await moveTo(lab, cluster, inventory, 'upgrade', '3.5-late');
    await moveTo(lab, cluster, inventory, 'upgrade', '3.6');
    const output = await moveTo(lab, cluster, inventory, 'upgrade', '3.7', '--diff');

    // The lab's 3.6 writes a raft snapshot by itself at its first start, so this plan need not ask for one.
    expect(output).to.match(/^ *\+.*--feature-gates=InitialCorruptCheck=true/m);
    for (const host of hosts) {
      const log = await logOfThisStart(host);
      expect(log).to.include('starting initial corruption check').and.to.include('"snapshot-count":20000');
      expect(log).to.include('--compaction-batch-limit=700');
      // 3.7.0 to 3.7.3 panic where later releases log this.
      expect(log).not.to.include('legacy v2');
    }

    await moveTo(lab, cluster, inventory, 'downgrade', '3.6');

    for (const host of hosts) expect(await host.sh('etcdutl version')).to.include('etcdutl version: 3.6.');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
