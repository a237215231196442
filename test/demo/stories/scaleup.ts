import { installCluster, installOpenShiftMaster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Grow one etcd member to three, and tell the master',

  async setUp(lab, say) {
    say('Booting three hosts, each with its own systemd and sshd');
    const [first, ...blank] = await lab.addHosts('master-1', 'etcd-2', 'etcd-3');
    say('Installing etcd and a stand-in master on master-1, as openshift-ansible lays them out');
    const cluster = await installCluster(lab, { hosts: [first] });
    await installOpenShiftMaster(first);
    return { cluster, inventory: { masters: [first], etcd: [first], new_etcd: blank }, voters: [first, ...blank] };
  },
} satisfies Story;
