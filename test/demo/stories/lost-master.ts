import { installCluster, installOpenShiftMaster, masterInstallCommand } from '../../lab/index.js';
import type { Story } from '../story.js';

export default {
  title: 'Bring back the first master, which was lost with the only CA key',
  // The demo's own client is not in the inventory.
  allow: ['new-ca', 'unmanaged-clients'],

  async setUp(lab, say) {
    say('Installing etcd and a stand-in master on three hosts, as openshift-ansible lays them out');
    const hosts = await lab.addHosts('master-1', 'master-2', 'master-3');
    const [lost, ...survivors] = hosts;
    const cluster = await installCluster(lab, { hosts });
    await Promise.all(hosts.map((host) => installOpenShiftMaster(host)));
    say('master-1 loses its disk, and is reinstalled');
    await lost.reinstall();
    const vars = { etcd_temporary_voter: true, master_install_command: await masterInstallCommand(lost) };
    // openshift-ansible's master scale-up refuses a new master that is not a new node too.
    const joining = { new_masters: [lost], new_etcd: [lost], new_nodes: [lost] };
    const inventory = { masters: survivors, etcd: survivors, ...joining, vars };
    return { cluster, inventory, voters: hosts };
  },
} satisfies Story;
