import { installCluster, installOpenShiftMaster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Retire a live member, which holds the only CA key',
  playbook: 'scaledown',

  async setUp(lab, say) {
    say('Installing etcd on four hosts, and a stand-in master on one');
    const hosts = await lab.addHosts('etcd-1', 'master-2', 'etcd-3', 'etcd-4');
    const [leaving, ...rest] = hosts;
    const cluster = await installCluster(lab, { hosts });
    await installOpenShiftMaster(hosts[1]);
    return { cluster, inventory: { masters: [hosts[1]], etcd: rest, retired_etcd: [leaving] }, voters: rest };
  },
} satisfies Story;
