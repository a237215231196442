import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { applyJson, commandPlaybook, historyJson, statusJson } from '../e2e/status-support.js';
import { quorate } from '../e2e/support.js';
import { interruptAfter, killBefore } from '../e2e/unfinished-support.js';
import { narrowLink, pausing, stutter } from '../lab/faults.js';
import { installBinaries, installCluster, labTest } from '../lab/index.js';

const PASSWORD = 'correct-horse-battery';

describe('status', () => {
  for (const [version, password] of [['3.2'], ['3.7', PASSWORD]]) {
    labTest(
      `on ${version}${password ? ' with a password' : ''}, lag is etcd's own, and a bad link is no reason to replace`,
      async (lab) => {
        const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
        const cluster = await installCluster(lab, { hosts, version, password });
        const inventory = lab.inventory({ etcd: hosts, vars: { etcd_password: password } });
        const leader = await cluster.leader();
        const [odd, other] = hosts.filter((host) => host !== leader);
        const lags = async () => (await statusJson(lab, inventory)).members.map(({ lag }) => lag);
        expect(await lags()).to.deep.equal([0, 0, 0]);

        await lab.partition([odd], [leader, other]);
        for (let i = 0; i < 10; i++) await cluster.etcdctl(['put', `/missed/${i}`, 'x'], { on: leader });
        const cutOff = await statusJson(lab, inventory, 2);
        // A login is a raft entry too, and each etcdctl makes one or two.
        expect(cutOff.member(odd.name).lag).to.be.within(10, password ? 60 : 12);
        expect(cutOff.finding('member-unresponsive').message)
          .to.match(/link|cannot reach its peer port/)
          .and.not.include('\n');
        expect(JSON.stringify(cutOff.findings)).not.to.include('replace');
        expect((await quorate(lab, 2, ['status', '-i', inventory, '-v'])).stdout).to.include('Its log ends:');
      },
    );
  }

  labTest('a slow link and a paused host are not sent to be replaced', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const leader = await cluster.leader();
    const odd = hosts.find((host) => host !== leader);
    const writer = await cluster.startWriter(20);
    for (const fault of [() => stutter(pausing.process(odd), 0.99, 8000), () => narrowLink(odd, 4)]) {
      const mend = await fault();
      await sleep(1000);
      const status = await statusJson(lab, inventory, 2);
      await mend();
      expect(status.finding('member-unresponsive')).to.include({ host: odd.name });
      expect(JSON.stringify(status.findings)).not.to.include('replace');
      await cluster.assertHealthy(hosts);
    }
    expect(await writer.stop()).to.include({ lost: 0 });
  });
});

describe('history', () => {
  labTest(
    'has a bootstrap, and runs that were interrupted or killed, and outlasts a full disk and a dead host',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const [first, second, third] = hosts;
      await installBinaries(first, undefined, '/usr/local/bin');
      const inventory = lab.inventory({ etcd: hosts });
      await applyJson(lab, 0, inventory, 'bootstrap', '-e', `etcd_password=${PASSWORD}`);

      await interruptAfter(lab, inventory, /restart etcd/, 'restart');
      await killBefore(lab, inventory, /restart etcd/, 'restart');
      // A run that is refused leaves no record.
      expect(await applyJson(lab, 3, inventory, 'bootstrap')).to.deep.include({ changed: false, outcome: 'refused' });

      await second.mountSmallDisk('/var/lib/quorate/history', 1);
      await second.fillDisk('/var/lib/quorate/history');
      const { outcome, stderr } = await applyJson(lab, 0, inventory, commandPlaybook(lab, 'true', 'etcd-1'));
      expect([outcome, stderr.includes('The history on etcd-2 lacks the end of this run')]).to.deep.equal([
        'succeeded',
        true,
      ]);
      expect(await second.sh('ls /var/lib/quorate/history')).not.to.include('.new');

      await third.powerOff();
      await first.sh('systemctl stop etcd');
      const { runs, findings } = await historyJson(
        lab,
        lab.inventory({ etcd: hosts, vars: { ansible_ssh_timeout: 2 } }),
      );
      expect(runs.map((run) => run.outcome)).to.deep.equal(['succeeded', 'interrupted', 'started', 'succeeded']);
      expect(runs[0]).to.deep.include({ playbook: 'bootstrap', variables: ['etcd_password'] });
      expect(JSON.stringify(runs)).not.to.include(PASSWORD);
      expect(findings.map(({ code, host }) => `${code} ${host}`)).to.deep.equal(['host-unreachable etcd-3']);
    },
  );
});
