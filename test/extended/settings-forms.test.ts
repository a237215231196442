// The whole life of declared settings, on three members, in each form in which a config keeps them.
import { expect } from 'chai';
import { SLOW } from '../e2e/platform-support.js';
import { declaring, openDatabase, SMALL_REQUESTS, takesLargeRequests } from '../e2e/settings-support.js';
import { apply, expectNothingToDo, planJson, quorate } from '../e2e/support.js';
import { type Cluster, type Host, installCluster, type Lab, labTest, waitFor } from '../lab/index.js';
import { ETCD_MANIFEST, installKubeadmEtcd } from '../lab/installers/kubeadm.js';
import { installKubelet } from '../lab/installers/kubelet.js';

interface Form {
  config: string;
  flavour?: 'containers';
  install(lab: Lab, members: [Host, Host], joiner: Host): Promise<Cluster>;
}

const FORMS: Record<string, Form> = {
  'an environment file': {
    config: '/etc/default/etcd',
    install: (lab, hosts) => installCluster(lab, { hosts, layout: 'debian', version: '3.7' }),
  },
  "a unit's flags": {
    config: '/etc/systemd/system/etcd.service',
    install: (lab, hosts) => installCluster(lab, { hosts, layout: 'hardway', version: '3.4', keyType: 'ec' }),
  },
  'a config file': {
    config: '/etc/etcd/etcd.yml',
    install: (lab, hosts) => installCluster(lab, { hosts, layout: 'configfile', version: '3.6', keyType: 'ec' }),
  },
  'a static pod': {
    config: ETCD_MANIFEST,
    flavour: 'containers',
    async install(lab, members, joiner) {
      await Promise.all([...members, joiner].map((host) => installKubelet(host)));
      return installKubeadmEtcd(lab, members, { external: true });
    },
  },
};

const pidOf = (host: Host) => host.etcdProcesses()[0]?.pid;

describe('settings join, roll back, resume and move, in', () => {
  for (const [name, { config, flavour, install }] of Object.entries(FORMS)) {
    labTest(
      name,
      async (lab) => {
        const hosts = await Promise.all(['etcd-1', 'etcd-2', 'etcd-3'].map((each) => lab.addHost(each, { flavour })));
        const [first, second, joiner] = hosts;
        const cluster = await install(lab, [first, second], joiner);
        const writer = await cluster.startWriter();
        const vars = { etcd_settings: JSON.stringify(SMALL_REQUESTS) };
        const inventory = lab.inventory({ etcd: [first, second], new_etcd: [joiner], vars });
        const takers = () => Promise.all(hosts.map((host) => takesLargeRequests(cluster, host)));

        await apply(lab, inventory, 'scaleup');
        expect(await takers()).to.deep.equal([true, true, false]);

        // etcd looks at this value only after the point at which a rehearsal ends.
        const fatal = declaring({
          etcd_settings: { 'auth-token': 'jwt,sign-method=RS256,priv-key=/etc/os-release' },
          etcd_start_timeout: 20,
        });
        const { steps } = await planJson(lab, inventory, ...fatal);
        const victim = hosts.find((host) => host.name === steps[0].host);
        const installed = await victim.read(config);
        const others = hosts.filter((host) => host !== victim);
        const stateOfOthers = () => Promise.all(others.map(async (host) => [await host.read(config), pidOf(host)]));
        const spared = await stateOfOthers();
        const { output } = await quorate(lab, 1, ['apply', '-i', inventory, '--yes', ...fatal]);
        expect(output).to.match(/Rolled back .*; it is healthy again/);
        expect(await victim.read(config)).to.equal(installed);
        expect(await stateOfOthers()).to.deep.equal(spared);

        const pids = () => [first, second].map(pidOf).join();
        const before = pids();
        const run = lab.spawnQuorate(['apply', '-i', inventory, '--yes']);
        await waitFor('a member to stop', () => pids() !== before);
        run.child.kill('SIGKILL');
        await run.done;
        await cluster.assertHealthy(hosts);
        expect((await takers()).filter(Boolean), 'the members that are yet to change').to.have.length(1);
        await apply(lab, inventory);
        expect(await takers()).to.deep.equal([false, false, false]);

        const { id } = await cluster.status(joiner);
        const hostVars = { [joiner.name]: { etcd_data_dir: '/srv/ssd/etcd', etcd_member_name: 'renamed' } };
        const moved = lab.inventory({ etcd: hosts, vars, hostVars });
        await apply(lab, moved, 'reconfigure');
        expect((await cluster.members()).find((member) => member.id === id).name).to.equal('renamed');
        expect(await openDatabase(joiner)).to.equal('/srv/ssd/etcd/member/snap/db');

        await cluster.assertHealthy(hosts);
        await expectNothingToDo(lab, moved);
        expect(await writer.stop()).to.include({ lost: 0, failed: 0 });
      },
      SLOW,
    );
  }
});
