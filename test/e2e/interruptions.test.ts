import { expect } from 'chai';
import { seeded, Trial } from '../chaos/trial.js';
import { installCluster, labTest } from '../lab/index.js';
import { AT_GATE, gated } from '../support/gate.js';
import { watch } from '../support/watch.js';
import { untouched } from './support.js';

describe('interruptions', () => {
  labTest('Ctrl-C ends a run after its step, and the live guard ends one when another voter dies', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, second, leaving] = hosts;
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: [first, second], retired_etcd: [leaving] });
    const writer = await cluster.startWriter();
    const retire = async (meanwhile: (run: ReturnType<typeof watch>) => Promise<unknown>) => {
      const gate = gated(lab, 'etcd_retire');
      const run = watch(lab, inventory, [gate.playbook]);
      expect(await run.at(AT_GATE), run.output()).to.be.an('object');
      await gate.reached();
      await meanwhile(run);
      gate.open();
      expect(await run.done, run.output()).to.include({ code: 1 });
      return run.output();
    };

    const interrupted = await untouched(hosts, () =>
      retire((run) => {
        run.child.kill('SIGINT');
        return run.when(() => run.output().includes('Stopping after this step'));
      }),
    );
    expect(interrupted).to.match(/\[1\/4\] +done[\s\S]*Interrupted after 1 of 4 steps\n.*run the same command again/);

    // Removing etcd-3 now would leave one of two. No connection is closed, so etcd still counts etcd-2 as active.
    await cluster.etcdctl(['move-leader', (await cluster.status(first)).id], { on: await cluster.leader() });
    const guarded = await retire(() => lab.partition([second], [first, leaving]));
    expect(guarded, guarded).to.match(
      /remove member.*\nStopped before it, as the cluster is no longer as planned: etcd-2/,
    );
    expect(await cluster.members({ on: first })).to.have.length(3);
    await lab.heal();
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });

  labTest(
    'a rerun finishes a scale-up that was killed, cut off and out of disk (a sample of npm run chaos)',
    async (lab) => {
      const blows = ['full-disk', 'cut-ssh', 'sigkill', 'sigkill'];
      const { counts } = await Trial.play(lab, 'scale-up-3.5', (trial) => trial.strike(blows, seeded('sample')));
      expect(counts).to.include.keys('full-disk', 'cut-ssh', 'sigkill');
    },
  );
});
