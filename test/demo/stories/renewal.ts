import { installCluster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Renew certificates that are about to expire, with no restart of etcd',

  async setUp(lab, say) {
    say('Installing etcd on three hosts, with certificates that have three days left');
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, certDays: 3 });
    return { cluster, inventory: { etcd: hosts }, voters: hosts };
  },
} satisfies Story;
