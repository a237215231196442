import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { logOfThisStart, moveTo, versionsOn } from '../e2e/release-support.js';
import { apply, expectSettled, quorate, refused } from '../e2e/support.js';
import { expectNoIntents, interruptAfter } from '../e2e/unfinished-support.js';
import { artifact, artifactOnHost, installBinaries, installCluster, labTest } from '../lab/index.js';
import { releaseOf } from '../lab/release.js';

/** The lab's etcd 3.5.16 with its tools, behind a script that passes a rehearsal and exits on the member's real data. */
async function releaseThatFailsOnData(lab, dataDir) {
  const dir = join(lab.dir, 'etcd-v3.5.16');
  mkdirSync(dir);
  const real = `${await artifactOnHost('etcd-3.5')}/usr/bin/etcd`;
  writeFileSync(join(dir, 'etcd'), `#!/bin/sh\n[ "$ETCD_DATA_DIR" != ${dataDir} ] || exit 1\nexec ${real} "$@"\n`);
  chmodSync(join(dir, 'etcd'), 0o755);
  for (const tool of ['etcdctl', 'etcdutl'])
    copyFileSync(`${await artifact('etcd-3.5')}/usr/bin/${tool}`, join(dir, tool));
  execFileSync('tar', ['-cf', `${dir}-faulty.tar`, '-C', lab.dir, 'etcd-v3.5.16']);
  return ['-e', `etcd_archive=${dir}-faulty.tar`];
}

describe('an upgrade', () => {
  labTest('to 3.6 names all that is in its way, and its advice leads there and back', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, ...others] = hosts;
    const settings = { 'enable-v2': true };
    const cluster = await installCluster(lab, { hosts: [first], version: '3.5', layout: 'debian', settings });
    const v2 = async (method, path) => {
      const { code, stdout } = await lab.exec('curl', ['-sf', '-X', method, `http://${first.ip}:2379/v2/keys${path}`]);
      expect(code, stdout).to.equal(0);
    };
    await v2('PUT', '/coreos.com/network/config?value=flannel');
    // 3.5.16 does not store the promotion of these two.
    const inventory = lab.inventory({ etcd: [first], new_etcd: others });
    await apply(lab, inventory);
    const writer = await cluster.startWriter();
    const to36 = ['upgrade', ...(await releaseOf(lab, '3.6')).args];

    expect(await refused(lab, hosts, inventory, ...to36))
      .to.include('needs every member on 3.5.32 or later')
      .and.include('It serves the v2 API')
      .and.include('The v2 store holds /coreos.com,')
      .and.include('Its database has as a learner the voter');

    await moveTo(lab, cluster, inventory, 'upgrade', '3.5-late');
    // A member's entry is mended as it starts, but only on the peers that run the later release by then.
    expect(await refused(lab, hosts, inventory, ...to36)).to.include('quorate apply restart');
    await apply(lab, inventory, 'restart');
    expect(await refused(lab, hosts, inventory, ...to36))
      .to.include('/coreos.com')
      .and.not.to.match(/3\.5\.32|Its database/);

    await v2('DELETE', '/coreos.com?recursive=true');
    await apply(lab, inventory, '-e', '{"etcd_settings": {"enable-v2": false}}');
    await interruptAfter(lab, inventory, /change snapshot-count/, ...to36);
    expect((await quorate(lab, 2, ['status', '-i', inventory])).output).to.include('a raft snapshot on');
    expect(await moveTo(lab, cluster, inventory, 'upgrade', '3.6')).to.include('wait for a raft snapshot');
    for (const host of hosts) expect(await host.read('/etc/default/etcd')).not.to.match(/SNAPSHOT_COUNT|ENABLE_V2/);
    await expectNoIntents(hosts);

    await moveTo(lab, cluster, inventory, 'downgrade', '3.5-late');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('that fails puts back all the programs, also where an earlier run installed them', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, version: '3.4', settings: { debug: false } });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const files = () => Promise.all(hosts.map((host) => host.sh('cd /usr/bin; ls etcd etcd??? | xargs cksum')));
    const before = await files();
    const faulty = ['upgrade', ...(await releaseThatFailsOnData(lab, cluster.dataDir))];
    const fails = async () => {
      const { output } = await quorate(lab, 1, ['apply', ...faulty, '-i', inventory, '--yes']);
      expect(output).to.match(/Rolled back the programs to etcd 3\.4\.23.*it is healthy again/);
      expect(await files()).to.deep.equal(before);
    };

    await fails();
    for (const host of hosts) expect(await host.read('/etc/etcd/etcd.conf')).to.include('ETCD_DEBUG');
    await interruptAfter(lab, inventory, /install etcd/, ...faulty);
    await fails();

    // Until the last member has the new release, the others can simply go back.
    await interruptAfter(lab, inventory, /restart etcd/, 'upgrade', ...(await releaseOf(lab, '3.5')).args);
    expect(await versionsOn(cluster, hosts)).to.include('3.5.16');
    await moveTo(lab, cluster, inventory, 'downgrade', '3.4');
    expect(await files()).to.deep.equal(before);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('takes two members with a password and a config file to 3.7 and back, by a temporary voter', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const settings = { 'experimental-snapshot-catch-up-entries': 4000, 'experimental-initial-corrupt-check': true };
    const cluster = await installCluster(lab, { hosts, layout: 'configfile', settings, password: 'open-sesame' });
    const inventory = lab.inventory({
      etcd: hosts,
      vars: { etcd_password: 'open-sesame', etcd_temporary_voter: true },
    });
    const writer = await cluster.startWriter();

    await moveTo(lab, cluster, inventory, 'upgrade', '3.7');
    for (const host of hosts) {
      expect(await host.read('/etc/etcd/etcd.yml')).not.to.include('experimental');
      expect(await logOfThisStart(host))
        .to.include('"snapshot-catchup-entries":4000')
        .and.include('initial corruption checking passed');
    }

    await moveTo(lab, cluster, inventory, 'downgrade', '3.6');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });

  labTest('and a downgrade take a lone member from 3.5 to 3.6 and back', async (lab) => {
    const hosts = await lab.addHosts('etcd-1');
    const cluster = await installCluster(lab, { hosts, version: '3.5-late', layout: 'hardway' });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();

    await moveTo(lab, cluster, inventory, 'upgrade', '3.6', '--allow', 'downtime');
    const declared = {
      'feature-gates': 'InitialCorruptCheck=true',
      'compaction-batch-limit': 700,
      'log-format': 'json',
    };
    const declare = ['-e', JSON.stringify({ etcd_settings: declared })];
    await apply(lab, inventory, ...declare, '--allow', 'downtime');
    const back = ['downgrade', ...(await releaseOf(lab, '3.5-late')).args];
    expect(await refused(lab, hosts, inventory, ...back, ...declare)).to.include('experimental-compaction-batch-limit');
    const output = await moveTo(lab, cluster, inventory, 'downgrade', '3.5-late', '--allow', 'downtime');

    expect(output).to.include('nothing in place of log-format');
    expect(await hosts[0].sh('tr "\\0" " " </proc/$(systemctl show -p MainPID --value etcd)/cmdline'))
      .to.include('--experimental-initial-corrupt-check=true')
      .and.include('--experimental-compaction-batch-limit=700');
    await expectSettled(lab, cluster, writer, inventory, hosts, { outage: true });
  });
});

describe('a downgrade', () => {
  labTest('that is left unfinished shows in status, and gives way to abandon, a join and an upgrade', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4');
    const [joiner, ...members] = hosts.toReversed();
    const cluster = await installCluster(lab, { hosts: members, version: '3.7' });
    const inventory = lab.inventory({ etcd: members });
    const writer = await cluster.startWriter();
    const back = ['downgrade', ...(await releaseOf(lab, '3.6')).args];

    await interruptAfter(lab, inventory, /enable a downgrade/, ...back);
    expect((await quorate(lab, 2, ['status', '-i', inventory])).output).to.include('a downgrade to etcd 3.6');
    await apply(lab, inventory, 'abandon');
    await quorate(lab, 0, ['status', '-i', inventory]);

    await interruptAfter(lab, inventory, /install etcd/, ...back);
    expect(await refused(lab, members, inventory, 'abandon')).to.include('could not start once the downgrade is ended');
    const grown = lab.inventory({ etcd: members, new_etcd: [joiner] });
    expect((await apply(lab, grown)).output).to.include('end the downgrade');
    await moveTo(lab, cluster, grown, 'upgrade', '3.7');

    // A package manager puts back a release that the cluster has left behind.
    await joiner.sh('systemctl stop etcd');
    await installBinaries(joiner, '3.6');
    expect(await refused(lab, hosts, grown)).to.include('cannot start in a cluster that has moved on to 3.7');
    await moveTo(lab, cluster, grown, 'upgrade', '3.7');
    await expectSettled(lab, cluster, writer, grown, hosts);
  });
});

describe('a joiner of another version', () => {
  labTest('is refused two minor versions ahead, and gets the settings of its own one ahead', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const settings = { 'enable-v2': false };
    const cluster = await installCluster(lab, { hosts: [first], version: '3.5-late', layout: 'hardway', settings });
    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner] });
    const writer = await cluster.startWriter();

    await installBinaries(joiner, '3.7', '/usr/local/bin');
    expect(await refused(lab, hosts, inventory)).to.include('straight to 3.7');

    await installBinaries(joiner, '3.6', '/usr/local/bin');
    await apply(lab, inventory);
    expect((await cluster.status(joiner)).version).to.match(/^3\.6\./);
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
