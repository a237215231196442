import { installCluster, installOpenShiftMaster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Replace a dead member with a new host, and tell the master',

  async setUp(lab, say) {
    say('Installing etcd on three of four hosts, and a stand-in master on the first');
    const [first, second, dead, spare] = await lab.addHosts('master-1', 'etcd-2', 'etcd-3', 'etcd-4');
    const cluster = await installCluster(lab, { hosts: [first, second, dead] });
    await installOpenShiftMaster(first);
    say('etcd-3 loses power');
    await dead.powerOff();
    const inventory = { masters: [first], etcd: [first, second], broken_etcd: [dead], new_etcd: [spare] };
    return { cluster, inventory, voters: [first, second, spare] };
  },
} satisfies Story;
