// Patch night, as a story. See stories.ts.
import { expect } from 'chai';
import { installCluster, type Lab } from '../lab/index.js';
import type { Scene } from './stories.js';

const PATCH = 'run="echo patched >> /root/patches; systemctl restart etcd"';

function patchNight(playbook: 'rolling' | 'reboot') {
  return async (lab: Lab): Promise<Scene> => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const check = async () => {
      for (const host of hosts) {
        expect(await host.read('/root/patches'), host.name).to.include('patched');
        expect(host.reboots > 0, `${host.name} has rebooted`).to.equal(playbook === 'reboot');
      }
    };
    // A run that is killed in a host's turn leaves that host on its way back, and the next run refuses until it is.
    const betweenRuns = async () => {
      await Promise.all(hosts.map((host) => host.afterReboot()));
      await cluster.assertHealthy(hosts);
    };
    const args = [playbook, '-e', PATCH, '-e', 'etcd_reboot_timeout=30'];
    return { cluster, hosts, inventory: lab.inventory({ etcd: hosts }), args, check, betweenRuns };
  };
}

export const ROLLING_STORIES = { rolling: patchNight('rolling'), reboot: patchNight('reboot') };
