// Faults that make a cluster slow, and loads that must not be taken for one.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { slowDown } from '../bench/measure.js';
import { doctorTest, expectNothingLost, findingOf, patient } from '../e2e/doctor-support.js';
import { untouched } from '../e2e/support.js';
import { lossyLink, narrowLink, pausing, slowDisk, stutter } from '../lab/faults.js';
import { waitFor } from '../lab/index.js';

describe('the doctor, on a slow cluster', () => {
  doctorTest(
    'is silent under load, with real syncs, and over a slow link to the hosts',
    async (lab) => {
      const all = await patient(lab, {}, 2);
      const { cluster, examine } = all;
      let loading = true;
      const bulk = (async () => {
        for (let i = 0; loading; i++) await cluster.etcdctl(['put', `/bulk/${i}`], { input: 'x'.repeat(200_000) });
      })();
      for (let i = 0; i < 3; i++) expect((await examine('heavy load', [], 5)).findings).to.deep.equal([]);
      loading = false;
      await bulk;
      await expectNothingLost(all);
      expect((await examine('no load', [])).findings).to.deep.equal([]);

      await slowDown(lab, 150);
      expect((await examine("150 ms on the operator's own link", [], 5)).measured).to.have.length(3);
    },
    { fsync: true },
  );

  doctorTest('names a follower whose disk is slow, that is starved, or whose link loses packets', async (lab) => {
    const all = await patient(lab);
    const { hosts, followers, examine } = all;
    const [first, second] = followers;

    const sound = await untouched(hosts, () => examine('nothing', [], 5));
    expect(sound.findings).to.deep.equal([]);
    expect(sound.measured).to.deep.equal(hosts.map(({ name }) => name));

    let mend = await slowDisk(first, 120);
    await examine('each sync of a follower takes 120 ms', [`slow-disk ${first.name}`], 5);
    await mend();

    mend = stutter(pausing.process(second), 0.94);
    await examine('a follower is stopped 94% of the time', [`slow-member ${second.name}`], 5);
    await mend();

    mend = await lossyLink(first, 0.15);
    await examine('a follower loses 15% of its packets', [`peer-link ${first.name}`], 5);
    await mend();
    await expectNothingLost(all);
  });

  doctorTest('tells disks from CPU, on a leader too', async (lab) => {
    const all = await patient(lab);
    const { cluster, leader, followers, examine } = all;
    const [first, second] = followers;

    let mend = await slowDisk(leader, 120);
    await examine('each sync of the leader takes 120 ms', [`slow-disk ${leader.name}`]);
    await mend();

    mend = await slowDisk(first, 60_000);
    const hung = await examine("a follower's syncs never end", [`slow-disk ${first.name}`], 4);
    expect(findingOf(hung, 'slow-disk').severity).to.equal('critical');
    await mend();

    mend = stutter(pausing.process(leader), 0.5);
    await examine('the leader is stopped half of the time', [`slow-member ${leader.name}`]);
    await mend();

    await second.sh('systemctl freeze etcd');
    await examine("a follower's unit is frozen", [`slow-member ${second.name}`]);
    await second.sh('systemctl thaw etcd');

    mend = stutter(pausing.host(first), 0.6, 1000);
    await examine("a follower's whole host is paused 60% of the time", [`slow-member ${first.name}`], 5);
    await mend();

    await cluster.assertHealthy();
    await examine('nothing, once the faults have ended', []);
    await expectNothingLost(all);
  });

  doctorTest('names the host whose link is lossy, narrow or cut, and works without quorum', async (lab) => {
    const all = await patient(lab);
    const { hosts, cluster, leader, followers, examine, follow } = all;
    const [first, second] = followers;

    let mend = await lossyLink(leader, 0.1);
    await examine('the leader loses 10% of its packets', [`peer-link ${leader.name}`], 5);
    await mend();

    mend = await narrowLink(first, 24);
    await sleep(2000);
    await examine("a follower's link carries 24 kbit/s", [`peer-link ${first.name}`], 5);
    await mend();
    await cluster.assertHealthy();

    await lab.partition([second], [leader, first]);
    await sleep(6000);
    const cut = await examine('a follower is cut off', [`peer-link ${second.name}`], 5);
    expect(findingOf(cut, 'peer-link').severity).to.equal('critical');
    await lab.heal();
    await cluster.assertHealthy();

    await Promise.all(followers.map((host) => host.sh('systemctl stop etcd')));
    const down = followers.map(({ name }) => `member-down ${name}`);
    await follow(findingOf(await examine('two of three members are stopped', ['no-quorum', ...down], 5), 'no-quorum'));
    await cluster.assertHealthy();

    await first.sh('systemctl stop etcd');
    await follow(findingOf(await examine('one member is stopped', [`member-down ${first.name}`]), 'member-down'));
    await cluster.assertHealthy();

    await second.powerOff();
    await examine('a host has lost power', [`member-down ${second.name}`]);
    await first.powerOff();
    // Within the window, two silent hosts cannot be told from a majority that is only out of reach.
    await examine('two of three hosts have lost power', ['quorum-unknown', ...down], 5);
    await Promise.all(followers.map((host) => host.powerOn()));
    await cluster.assertHealthy();

    await hosts[0].sh('systemctl stop ssh');
    await examine('sshd is stopped on a sound member', [`host-unreachable ${hosts[0].name}`]);
    await expectNothingLost(all);
  });

  for (const version of ['3.4', '3.6']) {
    doctorTest(`counts elections on etcd ${version}, and not the times that a leader handed over`, async (lab) => {
      const all = await patient(lab, { version, settings: { 'heartbeat-interval': 100, 'election-timeout': 600 } });
      const { hosts, cluster, examine } = all;
      const lead = async (host) => {
        await cluster.assertHealthy();
        const on = await cluster.leader();
        if (on !== host) await cluster.etcdctl(['move-leader', (await cluster.status(host)).id], { on });
      };
      for (let i = 0; i < 6; i++) await lead(hosts[i % 3]);
      await examine(`five or six planned changes of leader, on ${version}`, []);

      const [other, unsteady] = hosts;
      const pause = pausing.process(unsteady);
      for (let i = 0; i < 4; i++) {
        await lead(unsteady);
        const { id } = await cluster.status(unsteady);
        pause(true);
        await waitFor('an election', async () => ![id, undefined].includes((await cluster.status(other)).leader));
        pause(false);
      }
      await cluster.assertHealthy();
      await examine(`one host froze four times while it led, on ${version}`, [`leader-changes ${unsteady.name}`]);
      await expectNothingLost(all);
    });
  }
});
