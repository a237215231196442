import { expect } from 'chai';
import { followAdvice } from '../e2e/advice.js';
import { apply, expectSettled, quorate, refused } from '../e2e/support.js';
import { acceptsCa, etcdPids, expectCaReplaced, storedCa } from '../e2e/tls-support.js';
import {
  asFirstRelease,
  expectNoIntents,
  intentsInStatus,
  interruptAfter,
  killBefore,
  restoreOf,
  valueAt,
} from '../e2e/unfinished-support.js';
import { installCluster, labTest } from '../lab/index.js';

// The writer is a client that the inventory does not know.
const STRANGERS = ['--allow', 'unmanaged-clients'];

describe('unfinished upkeep', () => {
  labTest('a change of CA is abandoned or finished, and an old disk does not bring it back', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, second, third] = hosts;
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    // One member has restarted, and trusts both CAs.
    await interruptAfter(lab, inventory, /restart etcd/, 'redeploy-ca', ...STRANGERS);
    const abandonedCa = await storedCa(first);
    expect((await intentsInStatus(lab, inventory))[0]).to.include({ kind: 'ca-change', standing: 'current' });
    await apply(lab, inventory, 'abandon');
    await expectNoIntents(hosts);
    expect(await acceptsCa(lab, hosts, cluster.ca)).to.not.include(false);
    expect(await acceptsCa(lab, hosts, abandonedCa)).to.not.include(true);

    await interruptAfter(lab, inventory, /issue /, 'redeploy-ca', ...STRANGERS);
    expect(await refused(lab, hosts, inventory, 'abandon')).to.include('quorate apply');
    await asFirstRelease(hosts);
    const diskInMidChange = await third.copyDisk();
    await apply(lab, inventory, ...STRANGERS);
    await expectCaReplaced(lab, hosts, cluster.ca);

    const replacedCa = await storedCa(first);
    await apply(lab, inventory, 'redeploy-ca', ...STRANGERS);
    await third.rollBack(diskInMidChange);
    const others = async () => ({
      files: await Promise.all([first, second].map((host) => host.sh('cat /etc/etcd/*.crt'))),
      pids: etcdPids([first, second]),
    });
    const before = await others();
    expect((await intentsInStatus(lab, inventory))[0]).to.deep.include({ standing: 'leftover', hosts: ['etcd-3'] });
    await followAdvice(lab, inventory, ['--allow', 'downtime'], ['downtime']);

    expect(await others()).to.deep.equal(before);
    expect(await acceptsCa(lab, hosts, replacedCa)).to.not.include(true);
    await expectNoIntents(hosts);
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });

  labTest('a temporary voter is abandoned or finished, and a role alone does its whole job', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts, vars: { etcd_temporary_voter: true } });
    const [, ...snapshot] = await restoreOf(cluster, hosts[0]);
    await cluster.etcdctl(['put', 'late', 'yes']);
    const writer = await cluster.startWriter();
    const only = (role) => lab.file(`${role}.yml`, JSON.stringify({ name: role, roles: [role] }));
    const expectNothingLeft = async () => {
      await cluster.assertHealthy(hosts);
      expect(etcdPids(hosts)).to.have.length(2);
      await expectNoIntents(hosts);
      await quorate(lab, 0, ['status', '-i', inventory]);
    };

    await killBefore(lab, inventory, /restart etcd/, 'restart');
    expect(await cluster.members()).to.have.length(3);
    expect((await intentsInStatus(lab, inventory))[0]).to.include({ kind: 'temporary-voter', standing: 'current' });
    await apply(lab, inventory, 'abandon');
    await expectNothingLeft();

    await killBefore(lab, inventory, /restart etcd/, 'restart');
    await asFirstRelease(hosts);
    await apply(lab, inventory);
    await expectNothingLeft();

    const pids = etcdPids(hosts);
    await apply(lab, inventory, only('etcd_restart'));
    await expectNothingLeft();
    for (const pid of etcdPids(hosts)) expect(pids).to.not.include(pid);

    await apply(lab, inventory, only('etcd_new_ca'), ...STRANGERS);
    await expectNothingLeft();
    await expectCaReplaced(lab, hosts, cluster.ca);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await apply(lab, inventory, only('etcd_restore'), ...snapshot, '--allow', 'data-loss');
    await expectNothingLeft();
    expect(await valueAt(cluster, 'late')).to.equal('');
  });
});
