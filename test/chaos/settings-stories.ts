// A change of settings, and a move and a renaming of every member, as stories. See stories.ts.
import { expect } from 'chai';
import { openDatabase, SMALL_REQUESTS, takesLargeRequests } from '../e2e/settings-support.js';
import { installCluster, type Lab } from '../lab/index.js';
import type { Scene } from './stories.js';

const NEW_DIR = '/srv/ssd/etcd';

async function settings(lab: Lab): Promise<Scene> {
  const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
  const cluster = await installCluster(lab, { hosts });
  const check = async () => {
    for (const host of hosts) expect(await takesLargeRequests(cluster, host), host.name).to.equal(false);
  };
  const inventory = lab.inventory({ etcd: hosts, vars: { etcd_settings: JSON.stringify(SMALL_REQUESTS) } });
  return { cluster, hosts, inventory, check, args: [] };
}

async function reconfigure(lab: Lab): Promise<Scene> {
  const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
  const cluster = await installCluster(lab, { hosts });
  const wanted = (await cluster.members()).map(({ id, name }) => [id, `new-${name}`]);
  const check = async () => {
    expect((await cluster.members()).map(({ id, name }) => [id, name])).to.have.deep.members(wanted);
    for (const host of hosts) expect(await openDatabase(host), host.name).to.equal(`${NEW_DIR}/member/snap/db`);
  };
  const hostVars = Object.fromEntries(hosts.map(({ name }) => [name, { etcd_member_name: `new-${name}` }]));
  const inventory = lab.inventory({ etcd: hosts, vars: { etcd_data_dir: NEW_DIR }, hostVars });
  return { cluster, hosts, inventory, check, args: ['reconfigure'] };
}

export const SETTINGS_STORIES = { settings, reconfigure };
