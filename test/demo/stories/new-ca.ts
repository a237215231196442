import { installCluster, installOpenShiftMaster } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Replace the CA of three members and their masters, with no outage',
  playbook: 'redeploy-ca',
  // The demo's own client is not in the inventory.
  allow: ['unmanaged-clients'],

  async setUp(lab, say) {
    say('Installing etcd and a stand-in master on three hosts, as openshift-ansible lays them out');
    const hosts = await lab.addHosts('master-1', 'master-2', 'master-3');
    const cluster = await installCluster(lab, { hosts });
    await Promise.all(hosts.map((host) => installOpenShiftMaster(host)));
    return { cluster, inventory: { masters: hosts, etcd: hosts }, voters: hosts };
  },
} satisfies Story;
