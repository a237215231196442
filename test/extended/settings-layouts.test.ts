// One member in each layout of the matrix gets a setting, loses one, and is then moved and renamed.
import { expect } from 'chai';
import { declaring, openDatabase, SMALL_REQUESTS, takesLargeRequests } from '../e2e/settings-support.js';
import { apply, planJson, refused } from '../e2e/support.js';
import { labTest } from '../lab/index.js';
import { SETUPS } from '../matrix/setups.js';

const NOT_OURS = ['k3s', 'compose'];

describe('reconfigure, in the layout', () => {
  for (const [name, setup] of Object.entries(SETUPS)) {
    labTest(name, async (lab) => {
      const host = await lab.addHost(['etcd-1', setup.domain].filter(Boolean).join('.'), { flavour: setup.flavour });
      await setup.prepare?.(host);
      const { cluster } = await setup.install(lab, [host]);
      const inventory = (await setup.inventory?.(lab, [host])) ?? lab.inventory({ etcd: [host] });
      const etcd_settings = { ...SMALL_REQUESTS, 'quota-backend-bytes': null, 'election-timeout': 1100 };
      if (NOT_OURS.includes(name)) {
        expect(await refused(lab, [host], inventory, ...declaring({ etcd_settings }))).to.include('does not set its');
        return;
      }
      const { id } = await cluster.status(host);
      expect(await takesLargeRequests(cluster, host)).to.equal(true);
      const writer = await cluster.startWriter();

      await apply(lab, inventory, ...declaring({ etcd_settings }), '--allow', 'downtime');
      expect(await takesLargeRequests(cluster, host)).to.equal(false);

      const all = declaring({ etcd_settings, etcd_data_dir: '/srv/ssd/etcd', etcd_member_name: 'renamed' });
      await apply(lab, inventory, 'reconfigure', ...all, '--allow', 'downtime');
      await cluster.assertHealthy([host]);
      expect((await cluster.members()).map((member) => [member.id, member.name])).to.deep.equal([[id, 'renamed']]);
      expect(await openDatabase(host)).to.equal('/srv/ssd/etcd/member/snap/db');
      expect((await planJson(lab, inventory, ...all)).steps).to.deep.equal([]);
      expect(await writer.stop()).to.include({ lost: 0 });
    });
  }
});
