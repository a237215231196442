import { installCluster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Follow a member to its new address, keeping its ID and data',

  async setUp(lab, say) {
    say('Installing etcd on three hosts');
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    say('etcd-3 reboots on 192.0.2.33, and its etcd cannot bind the old address');
    await hosts[2].readdress('192.0.2.33');
    return { cluster, inventory: { etcd: hosts }, voters: hosts };
  },
} satisfies Story;
