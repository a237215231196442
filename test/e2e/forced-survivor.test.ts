import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { installBinaries, installCluster, labTest } from '../lab/index.js';
import { apply } from './support.js';

/** etcd commits its database every 100 ms. */
const DATABASE_COMMIT_MS = 500;

describe('recover-quorum after a power cut', () => {
  // etcd marks an entry as committed in the WAL only along with the next one, and a forced start drops unmarked entries.
  labTest("gives a joiner the last write, which is in the survivor's database but not in its log", async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [survivor, lost] = hosts;
    const cluster = await installCluster(lab, { hosts, layout: 'debian', version: '3.5' });
    await cluster.etcdctl(['put', 'last', 'acknowledged'], { on: survivor });
    await sleep(DATABASE_COMMIT_MS);
    await Promise.all(hosts.map((host) => host.powerOff()));
    await Promise.all([survivor.powerOn(), lost.reinstall().then(() => installBinaries(lost, '3.5'))]);

    await apply(lab, lab.inventory({ etcd: hosts }), 'recover-quorum', '--allow', 'data-loss');

    await cluster.assertHealthy(hosts);
    for (const on of hosts) expect(await cluster.etcdctl(['get', 'last'], { on }), on.name).to.include('acknowledged');
  });
});
