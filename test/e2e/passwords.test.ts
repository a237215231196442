import { join } from 'node:path';
import { expect } from 'chai';
import {
  type ClusterOptions,
  DEFAULT_VERSION,
  type EtcdVersion,
  installBinaries,
  installCluster,
  labTest,
} from '../lab/index.js';
import { apply, expectSettled, quorate, refused } from './support.js';

const PASSWORD = 'r00t-pa$$word';
const QUICK_ELECTIONS = { 'heartbeat-interval': 100, 'election-timeout': 1000 };
/** Each version has another kind of TLS. With no client certificate, a login is the only way to be anybody. */
const SECURITY: Partial<Record<EtcdVersion, [string, Partial<ClusterOptions>]>> = {
  '3.5': ['client certificates', { tls: true }],
  '3.5-late': ['TLS but no client certificates', { tls: true, settings: { 'client-cert-auth': false } }],
  '3.6': ['auto-tls', { autoTls: true }],
  '3.7': ['no TLS', {}],
};
/** `QUORATE_VERSIONS=3.5,3.5-late,3.7` runs the others. */
const VERSIONS = (process.env.QUORATE_VERSIONS?.split(',') ?? [DEFAULT_VERSION]) as EtcdVersion[];

describe('a cluster with a password', () => {
  for (const version of VERSIONS) {
    const [security, options] = SECURITY[version];
    labTest(
      `on ${version} with ${security}: is grown, and has a member replaced, its quorum recovered and a backup restored`,
      async (lab) => {
        const hosts = await lab.addHosts('etcd-1', 'etcd-2');
        const [first, second] = hosts;
        const [cluster] = await Promise.all([
          installCluster(lab, {
            hosts: [first],
            layout: 'debian',
            version,
            ...options,
            password: PASSWORD,
            settings: { ...QUICK_ELECTIONS, ...options.settings },
          }),
          installBinaries(second, version),
        ]);
        const withPassword = (etcd_password?: string) => lab.inventory({ etcd: hosts, vars: { etcd_password } });
        const inventory = withPassword(PASSWORD);
        const writer = await cluster.startWriter();
        await cluster.etcdctl(['put', 'kept', 'before the backup']);

        const wrong = await refused(lab, hosts, withPassword('guess'));
        expect(wrong).to.include('1 of 1 voter up').and.include('etcd refused the login of root');
        const missing = await refused(lab, hosts, withPassword());
        expect(missing).to.include('no credentials').and.include('etcd_password');
        expect(wrong + missing).not.to.match(/no quorum/i);

        const { output } = await apply(lab, inventory, '-vvv');
        expect(output).not.to.include(PASSWORD);
        await cluster.assertHealthy(hosts);
        await apply(lab, inventory, 'replace', '-e', 'member=etcd-2');
        await cluster.assertHealthy(hosts);
        expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

        // The survivor answers, but it has no quorum to check a password with.
        await second.reinstall();
        await installBinaries(second, version);
        const status = JSON.parse((await quorate(lab, 2, ['status', '-i', inventory, '--json'])).stdout);
        expect(status).to.include({ clusterId: cluster.id, quorum: false, quorumKnown: true, voters: 2, votersUp: 1 });
        const backup = join(lab.dir, 'backup.db');
        await apply(lab, inventory, 'backup', '-e', `dest=${backup}`);
        const recovery = ['recover-quorum', '--allow', 'data-loss'];
        expect(await refused(lab, hosts, withPassword(), ...recovery)).to.include('etcd_password');
        await apply(lab, inventory, ...recovery);
        await cluster.assertHealthy(hosts);

        await cluster.etcdctl(['put', 'kept', 'after the backup']);
        await apply(lab, inventory, 'restore', '-e', `snapshot=${backup}`, '--allow', 'data-loss');
        expect(await cluster.etcdctl(['get', 'kept', '--print-value-only'])).to.equal('before the backup\n');
        expect(await cluster.etcdctl(['auth', 'status'])).to.include('Authentication Status: true');
        await expectSettled(lab, cluster, await cluster.startWriter(), inventory, hosts);
      },
      { timeoutMs: 240_000 },
    );
  }
});
