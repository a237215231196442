import { installCluster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Raise the quota and turn compaction on, one member at a time',

  async setUp(lab, say) {
    say('Installing etcd on three hosts, with a quota of 4 GiB and no compaction');
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const etcd_settings = '{"quota-backend-bytes": "8GiB", "auto-compaction-retention": "1h"}';
    return { cluster, inventory: { etcd: hosts, vars: { etcd_settings } }, voters: hosts };
  },
} satisfies Story;
