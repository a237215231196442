// Faults in how a cluster is set up, which do no harm until some later day.
import { expect } from 'chai';
import { doctorFor, doctorTest, expectNothingLost, findingOf, onEach, patient } from '../e2e/doctor-support.js';
import { slowDisk } from '../lab/faults.js';
import { installBinaries } from '../lab/index.js';
import { installKubeadmEtcd } from '../lab/installers/kubeadm.js';
import { installKubelet } from '../lab/installers/kubelet.js';
import { releaseOf } from '../lab/release.js';

const CONFIG = '/etc/etcd/etcd.conf';

describe('the doctor, on a cluster that is set up badly', () => {
  doctorTest('finds a clock, a unit, a flag and settings that are wrong', async (lab) => {
    const all = await patient(lab);
    const { hosts, cluster, examine, follow } = all;
    const [first, second, third] = hosts;

    await first.skewClock(-30);
    await examine('a clock is 30 s behind', [`clock ${first.name}`]);
    await first.sh('rm /usr/local/bin/date');

    await second.sh('systemctl disable --quiet etcd');
    await follow(findingOf(await examine('a unit is disabled', [`unit-disabled ${second.name}`]), 'unit-disabled'));

    await third.sh(`echo ETCD_FORCE_NEW_CLUSTER=true >> ${CONFIG}`);
    await examine('force-new-cluster is left in a config', [`force-new-cluster ${third.name}`]);
    await third.sh(`sed -i /FORCE_NEW_CLUSTER/d ${CONFIG}`);

    await first.sh('mv /usr/bin/etcd /usr/bin/etcd.away');
    await examine("etcd's program is removed under it", [`config-damaged ${first.name}`]);
    await first.sh('mv /usr/bin/etcd.away /usr/bin/etcd');

    await second.sh(`sed -i 's/^ETCD_HEARTBEAT_INTERVAL=.*/ETCD_HEARTBEAT_INTERVAL=250/' ${CONFIG}`);
    await follow(findingOf(await examine('a config is edited, with no restart', [`drift ${second.name}`]), 'drift'));
    await follow(findingOf(await examine('one member has another heartbeat', [`drift ${second.name}`]), 'drift'));
    await examine('nothing, once the settings agree', []);

    const declared = lab.inventory({ etcd: hosts, 'etcd:vars': ["etcd_settings={'snapshot-count': 5000}"] });
    const other = doctorFor(lab, declared);
    await other.follow(findingOf(await other.examine('etcd_settings is not applied', onEach('drift', hosts)), 'drift'));
    await other.examine('nothing, once it is applied', []);

    await cluster.assertHealthy();
    await expectNothingLost(all);
  });

  doctorTest('finds certificates that expire, have expired or lack an address', async (lab) => {
    const all = await patient(lab, { certDays: 10 });
    const { hosts, cluster, examine, follow } = all;
    const due = onEach('certificate-expiry', hosts);
    await follow(findingOf(await examine('certificates have 10 days left', due), 'certificate-expiry'));
    await examine('nothing, once they are renewed', []);

    const [, wrong] = hosts;
    const { cert, key } = await lab.pki.issue(cluster.ca, { cn: wrong.name, names: [wrong.name], days: 365 });
    await wrong.writeAll([
      { path: '/etc/etcd/server.crt', content: cert },
      { path: '/etc/etcd/server.key', content: key },
    ]);
    const unnamed = await examine("a certificate lacks its member's address", [`certificate-names ${wrong.name}`]);
    await follow(findingOf(unnamed, 'certificate-names'));
    await cluster.assertHealthy();

    await cluster.reissueCertificates(-1);
    const expired = await examine('all certificates have expired', ['quorum-unknown', ...due]);
    await follow(findingOf(expired, 'certificate-expiry'));
    await examine('nothing, once those are renewed', []);
    await expectNothingLost(all);
  });

  doctorTest('finds a CA that expires', async (lab) => {
    const all = await patient(lab, { caDays: 60, certDays: 60 });
    await all.follow(findingOf(await all.examine('the CA has 60 days left', ['ca-expiry']), 'ca-expiry'));
    await all.examine('nothing, once the CA is replaced', []);
    await expectNothingLost(all);
  });

  doctorTest('finds a release with known faults, and an upgrade that was left half done', async (lab) => {
    const all = await patient(lab, { version: '3.5' });
    const { hosts, cluster, examine, follow } = all;
    const archiveOf = async (version) => (await releaseOf(lab, version)).args[1].slice('etcd_archive='.length);
    const old = findingOf(await examine('etcd 3.5.16', []), 'known-fault');
    expect(old.evidence).to.include('defragmentation');
    await follow(old, await archiveOf('3.5-late'));
    expect((await examine('nothing, once it is upgraded', [])).findings).to.deep.equal([]);

    const [ahead, ...behind] = hosts;
    await installBinaries(ahead, '3.6');
    await ahead.sh('systemctl restart etcd');
    await cluster.assertHealthy();
    const { fix } = findingOf(await examine('one member runs 3.6', onEach('drift', behind)), 'drift');
    const [forward] = fix.split('\n');
    await follow({ fix: forward }, await archiveOf('3.6'));
    await examine('nothing, once all do', []);
    await expectNothingLost(all);
  });

  doctorTest('finds plain HTTP', async (lab) => {
    const all = await patient(lab, { layout: 'debian' });
    await all.follow(findingOf(await all.examine('no TLS', onEach('plaintext', all.hosts)), 'plaintext'));
    await all.examine('nothing, once TLS is on', []);
    await expectNothingLost(all);
  });

  for (const [title, options, members] of [
    ['etcd 3.2', { version: '3.2' }, 3],
    ['etcd 3.3, from a config file', { version: '3.3', layout: 'configfile' }, 3],
    ['etcd 3.7 with a password', { version: '3.7', password: 'a secret word' }, 3],
    ['auto-tls', { layout: 'auto-tls', autoTls: true }, 3],
    ['kubespray, beside its cluster for events', { layout: 'kubespray', events: true }, 3],
    ['one member', { layout: 'hardway' }, 1],
  ]) {
    doctorTest(`measures ${title}`, async (lab) => {
      const hosts = await lab.addHosts(...['etcd-1', 'etcd-2', 'etcd-3'].slice(0, members));
      const all = await patient(lab, { hosts, ...options });
      const { findings, measured } = await all.examine(`nothing, on ${title}`, []);
      expect(findings.filter(({ code }) => code !== 'known-fault')).to.deep.equal([]);
      expect(measured).to.have.length(members);
      const mend = await slowDisk(all.leader, 120);
      await all.examine(`a slow disk, on ${title}`, [`slow-disk ${all.leader.name}`]);
      await mend();
      await expectNothingLost(all);
    });
  }

  doctorTest("measures kubeadm's static pods, and reads their logs", async (lab) => {
    const names = ['etcd-1', 'etcd-2', 'etcd-3'];
    const hosts = await Promise.all(names.map((name) => lab.addHost(name, { flavour: 'containers' })));
    await Promise.all(hosts.map((host) => installKubelet(host)));
    const cluster = await installKubeadmEtcd(lab, hosts, { external: true });
    const writer = await cluster.startWriter(50);
    const { examine } = doctorFor(lab, lab.inventory({ etcd: hosts }));
    const leader = await cluster.leader();
    const follower = hosts.find((host) => host !== leader);
    const { findings } = await examine('nothing, on static pods', []);
    expect(findings.filter(({ code }) => code !== 'known-fault')).to.deep.equal([]);

    const mend = await slowDisk(follower, 1100);
    await examine('each sync of a static pod takes 1.1 s', [`slow-disk ${follower.name}`], 5);
    await mend();
    const past = findingOf(await examine('nothing, after those slow syncs', []), 'slow-disk');
    expect(past).to.include({ severity: 'info', host: follower.name });
    expect(past.evidence).to.include('took over 1 s in the last 15 minutes');
    await expectNothingLost({ cluster, hosts, writer });
  });
});
