// What an operator sets out to do. Each story builds its cluster, and says how to tell that the job is done.
import { join } from 'node:path';
import { expect } from 'chai';
import { ENABLE_TLS, expectMutualTls, memberIds } from '../e2e/enable-tls-support.js';
import {
  type Cluster,
  type Host,
  installBinaries,
  installCluster,
  installOpenShiftMaster,
  type Lab,
  masterInstallCommand,
  OpenShiftMaster,
} from '../lab/index.js';
import { RELEASE_STORIES } from './release-stories.js';
import { ROLLING_STORIES } from './rolling-stories.js';
import { SETTINGS_STORIES } from './settings-stories.js';

export interface Scene {
  cluster: Cluster;
  /** The voters at the end. */
  hosts: Host[];
  inventory: string;
  /** The playbook and flags. */
  args: string[];
  /** The plan itself loses quorum for a moment, so writes may fail. */
  outage?: boolean;
  /** The job discards all writes made during it, so `check` looks for the earlier ones instead. */
  rewinds?: boolean;
  check?(): Promise<void>;
  /** What the operator waits for before running the command again. */
  betweenRuns?(): Promise<void>;
}

const three = (lab: Lab) => lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');

async function expectServed(master: Host, voters: Host[]) {
  await new OpenShiftMaster(master).waitReady();
  expect(await new OpenShiftMaster(master).loadedUrls()).to.have.length(voters.length);
}

async function expectUntrusted(hosts: Host[], ca = '') {
  for (const host of hosts) expect(await host.read('/etc/etcd/ca.crt')).not.to.include(ca.split('\n')[2]);
}

function scaleUp(version: '3.2' | '3.5') {
  return async (lab: Lab): Promise<Scene> => {
    const hosts = await three(lab);
    const [first, ...others] = hosts;
    const cluster = await installCluster(lab, { version, hosts: [first] });
    await installBinaries(hosts[2], version);
    const outage = version === '3.2';
    const inventory = lab.inventory({ etcd: [first], new_etcd: others });
    return { cluster, hosts, inventory, outage, args: outage ? ['--allow', 'downtime'] : [] };
  };
}

export const STORIES: Record<string, (lab: Lab) => Promise<Scene>> = {
  'scale-up-3.5': scaleUp('3.5'),
  'scale-up-3.2': scaleUp('3.2'),
  ...RELEASE_STORIES,
  ...ROLLING_STORIES,
  ...SETTINGS_STORIES,

  /** It held the only copy of the CA key, and comes back with a blank disk. */
  async 'lost-first-master'(lab) {
    const hosts = await three(lab);
    const [first, second] = hosts;
    const cluster = await installCluster(lab, { hosts });
    await Promise.all([installOpenShiftMaster(second), first.reinstall()]);
    const vars = { etcd_temporary_voter: true, master_install_command: await masterInstallCommand(first) };
    const inventory = lab.inventory({ etcd: hosts, masters: [second], new_masters: [first], vars });
    const check = async () => {
      for (const master of [first, second]) await expectServed(master, hosts);
      await expectUntrusted(hosts, cluster.ca?.cert);
    };
    return { cluster, hosts, inventory, check, args: ['--allow', 'new-ca,unmanaged-clients'] };
  },

  async 'address-change'(lab) {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts });
    const { id } = await cluster.status(hosts[2]);
    await hosts[2].readdress('192.0.2.33');
    const check = async () => {
      const member = (await cluster.members()).find((each) => each.id === id);
      expect(member?.peerURLs).to.deep.equal(['https://192.0.2.33:2380']);
    };
    return { cluster, hosts, inventory: lab.inventory({ etcd: hosts }), args: [], check };
  },

  async 'redeploy-ca'(lab) {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts });
    await installOpenShiftMaster(hosts[1]);
    const check = async () => {
      await expectServed(hosts[1], hosts);
      await expectUntrusted(hosts, cluster.ca?.cert);
    };
    const inventory = lab.inventory({ etcd: hosts, masters: [hosts[1]] });
    return { cluster, hosts, inventory, check, args: ['redeploy-ca', '--allow', 'unmanaged-clients'] };
  },

  async 'enable-tls'(lab) {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts, layout: 'debian' });
    const ids = await memberIds(cluster);
    const check = () => expectMutualTls(lab, cluster, hosts, ids);
    return { cluster, hosts, inventory: lab.inventory({ etcd: hosts }), check, args: ENABLE_TLS };
  },

  async restore(lab) {
    const hosts = await three(lab);
    const cluster = await installCluster(lab, { hosts });
    const snapshot = join(lab.dir, 'snapshot.db');
    const writer = await cluster.startWriter();
    await cluster.etcdctl(['put', '/before', 'the snapshot']);
    await writer.stop();
    const keys = (on: Host) => cluster.etcdctl(['get', '/', '--prefix'], { on });
    const saved = await keys(hosts[0]);
    await cluster.etcdctl(['snapshot', 'save', snapshot], { on: hosts[0] });
    await cluster.etcdctl(['put', '/after', 'the snapshot']);
    const check = async () => {
      for (const host of hosts) expect(await keys(host)).to.equal(saved);
    };
    const args = ['restore', '-e', `snapshot=${snapshot}`, '--allow', 'data-loss'];
    return { cluster, hosts, inventory: lab.inventory({ etcd: hosts }), args, check, rewinds: true };
  },
};
