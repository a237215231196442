// An upgrade and a downgrade, as stories. See stories.ts.
import { expect } from 'chai';
import { logOfThisStart, versionsOn } from '../e2e/release-support.js';
import { expectNoIntents } from '../e2e/unfinished-support.js';
import { installCluster, type Lab } from '../lab/index.js';
import type { EtcdVersion } from '../lab/installers/layout.js';
import { releaseOf } from '../lab/release.js';
import type { Scene } from './stories.js';

/** `settings` has etcd check its data as it starts, in a way that the release `to` does not take. */
function changeOfRelease(playbook: string, from: EtcdVersion, to: EtcdVersion, settings: Record<string, string>) {
  return async (lab: Lab): Promise<Scene> => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, version: from, layout: 'hardway', settings });
    const { version, args } = await releaseOf(lab, to);
    const check = async () => {
      expect(await versionsOn(cluster, hosts)).to.deep.equal([version, version, version]);
      for (const host of hosts) {
        expect(await host.sh('etcdutl version')).to.include(`etcdutl version: ${version}`);
        expect(await logOfThisStart(host)).to.include('starting initial corruption check');
      }
      await expectNoIntents(hosts);
    };
    return { cluster, hosts, inventory: lab.inventory({ etcd: hosts }), args: [playbook, ...args], check };
  };
}

export const RELEASE_STORIES = {
  upgrade: changeOfRelease('upgrade', '3.6', '3.7', { 'experimental-initial-corrupt-check': 'true' }),
  downgrade: changeOfRelease('downgrade', '3.6', '3.5-late', { 'feature-gates': 'InitialCorruptCheck=true' }),
};
