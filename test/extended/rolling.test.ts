import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { SLOW } from '../e2e/platform-support.js';
import { apply, expectNothingToDo, quorate, refused } from '../e2e/support.js';
import { killBefore } from '../e2e/unfinished-support.js';
import { installCluster, labTest } from '../lab/index.js';
import { installKubeadmApiserver, installKubeadmEtcd } from '../lab/installers/kubeadm.js';
import { installKubelet } from '../lab/installers/kubelet.js';
import { watch } from '../support/watch.js';

const CONFIG = '/etc/etcd/etcd.conf';
const BOOT_ID = '/proc/sys/kernel/random/boot_id';
/** The file that a lab host has mounted there. */
const LAB_BOOT_ID = '/dev/.boot-id';
const rebootsOf = (hosts) => hosts.map((host) => host.reboots);
const fails = async (lab, inventory, ...args) =>
  (await quorate(lab, 1, ['apply', ...args, '-i', inventory, '--yes'])).output;

describe('a rolling job', () => {
  labTest(
    'stops with quorum at a host that does not return, and goes on from there',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const cluster = await installCluster(lab, { layout: 'hardway', version: '3.5', hosts, password: 'root-secret' });
      const inventory = lab.inventory({ etcd: hosts, vars: { etcd_password: 'root-secret', ansible_user: 'admin' } });
      const leader = await cluster.leader();
      const [first, second] = hosts.filter((host) => host !== leader);
      const writer = await cluster.startWriter();
      const job = ['reboot', '-e', 'run="echo patched >> /root/patches"'];

      second.hangsAtReboot = true;
      const output = await fails(lab, inventory, ...job, '-e', 'etcd_reboot_timeout=15');
      expect(output).to.include(`${second.name} is not back 15 s after its reboot`).and.not.include('Lost the lock');
      expect(rebootsOf([first, second, leader])).to.deep.equal([1, 1, 0]);
      await cluster.etcdctl(['put', 'quorum', 'holds']);
      expect(await refused(lab, [first, leader], inventory, ...job)).to.include(`--limit '!${second.name}'`);
      expect(await refused(lab, [first, leader], inventory, ...job, '--limit', leader.name)).to.include(
        'risk downtime',
      );

      second.hangsAtReboot = false;
      await second.powerOn();
      await cluster.assertHealthy(hosts);
      const run = watch(lab, inventory, job);
      // By the last turn, the lock must be back on the host that was rebooted before it.
      await run.at(new RegExp(`^${leader.name}: .*reboot, `));
      expect((await second.trySh('flock -n /run/quorate.lock true')).code, run.output()).to.equal(1);
      expect((await run.done).code, run.output()).to.equal(0);
      expect(rebootsOf([first, second, leader])).to.deep.equal([1, 2, 1]);
      expect(await first.read('/root/patches')).to.equal('patched\n');
      for (const host of hosts) expect(await host.exists('/var/lib/quorate/rolled.json')).to.equal(false);

      await cluster.assertHealthy(hosts);
      await expectNothingToDo(lab, inventory);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    SLOW,
  );

  labTest(
    'touches no host if one would not start again, and no second host after a harmful command',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const cluster = await installCluster(lab, { hosts });
      const inventory = lab.inventory({ etcd: hosts });
      const leader = await cluster.leader();
      const [first] = hosts.filter((host) => host !== leader);
      const writer = await cluster.startWriter();
      const spoil = `echo ETCD_HEARTBEAT_INTERVAL=90000 >> ${CONFIG}`;
      const mend = `sed -i /=90000/d ${CONFIG}`;
      const spoilt = async () =>
        (await Promise.all(hosts.map((host) => host.read(CONFIG)))).filter((text) => text.includes('=90000')).length;

      await leader.sh(spoil);
      expect(await fails(lab, inventory, 'reboot')).to.include(`${leader.name}: etcd would not start again`);
      await leader.sh(mend);

      await leader.sh('systemctl disable --quiet etcd; systemctl enable --quiet --runtime etcd');
      expect(await fails(lab, inventory, 'reboot')).to.include('etcd.service is not enabled');
      await leader.sh('systemctl enable --quiet etcd');

      // With the operator's boot ID, this lab host passes for the machine that quorate runs on.
      const bootId = await leader.read(BOOT_ID);
      await leader.write(LAB_BOOT_ID, readFileSync(BOOT_ID, 'utf8'));
      expect(await fails(lab, inventory, 'reboot')).to.include(`${leader.name} is the machine that quorate runs on`);
      await leader.write(LAB_BOOT_ID, bootId);

      await leader.sh(`mount --bind ${cluster.dataDir} ${cluster.dataDir}`);
      expect(await fails(lab, inventory, 'reboot')).to.include('is not mounted by /etc/fstab or a mount unit');
      await leader.sh(`echo ${cluster.dataDir} ${cluster.dataDir} none bind 0 0 >> /etc/fstab`);

      expect(await fails(lab, inventory, 'reboot', '-e', 'run="systemctl disable --quiet etcd"')).to.include(
        `${first.name} was not rebooted`,
      );
      await first.sh('systemctl enable --quiet etcd');

      expect(await fails(lab, inventory, 'rolling', '-e', `run="${spoil}"`)).to.include('after the command');
      expect(await spoilt()).to.equal(1);
      await first.sh(mend);
      expect(rebootsOf(hosts)).to.deep.equal([0, 0, 0]);

      // The plan cannot see the reboot in this one.
      for (const host of hosts) await host.write('/usr/local/bin/patch', 'systemctl reboot\n', { mode: 0o755 });
      await fails(lab, inventory, 'rolling', '-e', 'run=patch');
      await cluster.assertHealthy(hosts);
      expect(rebootsOf(hosts).sort()).to.deep.equal([0, 0, 1]);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    SLOW,
  );

  labTest(
    'reboots two members of etcd 3.4 with no outage, across a kill, and then the only one with consent',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2');
      const cluster = await installCluster(lab, { layout: 'debian', version: '3.4', hosts });
      const inventory = lab.inventory({ etcd: hosts });
      const writer = await cluster.startWriter();
      const job = ['reboot', '-e', 'etcd_temporary_voter=true'];

      expect(await refused(lab, hosts, inventory, 'reboot')).to.include('etcd_temporary_voter=true');
      await killBefore(lab, inventory, /remove member/, ...job);
      await apply(lab, inventory, ...job);
      expect(rebootsOf(hosts)).to.deep.equal([1, 1]);
      await cluster.assertHealthy(hosts);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

      const [last, retired] = hosts;
      await apply(lab, lab.inventory({ etcd: [last], retired_etcd: [retired] }));
      await apply(lab, lab.inventory({ etcd: [last] }), 'reboot', '--allow', 'downtime');
      expect(last.reboots).to.equal(2);
      await cluster.assertHealthy([last]);
    },
    SLOW,
  );

  labTest(
    "reboots kubeadm's hosts, and waits for the API server on each",
    async (lab) => {
      const hosts = await Promise.all([1, 2, 3].map((n) => lab.addHost(`cp-${n}`, { flavour: 'containers' })));
      const [first, , third] = hosts;
      await Promise.all(hosts.map((host) => installKubelet(host)));
      // The lab's pause container ignores SIGTERM, and each shutdown would wait 90 s for it.
      const hurry = 'echo DefaultTimeoutStopSec=3 >> /etc/systemd/system.conf; systemctl daemon-reload';
      await Promise.all(hosts.map((host) => host.sh(hurry)));
      const cluster = await installKubeadmEtcd(lab, hosts);
      const apiserver = await installKubeadmApiserver(first);
      const inventory = lab.inventory({ etcd: hosts, kube_control_plane: [first] });
      const writer = await cluster.startWriter();

      await third.sh('systemctl disable --quiet kubelet');
      expect(await fails(lab, inventory, 'reboot')).to.include('its kubelet is not enabled');
      await third.sh('systemctl enable --quiet kubelet');

      await apply(lab, inventory, 'reboot', '--limit', '!cp-1');
      await apply(lab, inventory, 'reboot', '--limit', 'cp-1');
      expect(await apiserver.ready()).to.equal(true);
      expect(rebootsOf(hosts)).to.deep.equal([1, 1, 1]);
      await cluster.assertHealthy(hosts);
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    SLOW,
  );
});
