import { interpret, rowOf } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { etcdOn } from '../model/facts/facts.js';
import { copyFacts } from '../model/simulate/copy.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { seedDisk } from './install-restored-data.js';
import { startMember } from './start-member.js';
import type { StepKind } from './step.js';
import { awaitMember, logOf } from './support/await-member.js';
import { objectionsToStart } from './support/may-start.js';

/** The first start of a new cluster's first member. */
export const foundCluster: StepKind<{ host: string }> = {
  kind: 'found-cluster',
  sign: '+',
  objections: objectionsToStart,
  describe: ({ host }, before) => `start and enable ${etcdOn(before.facts, host).service}, as a new cluster of one`,

  simulate({ host }, facts, before) {
    seedDisk(facts, host);
    startMember.simulate({ host }, facts, interpret(before.desired, copyFacts(facts)));
  },

  async run({ host }, live) {
    const etcd = etcdOn(live.before.facts, host);
    const platform = memberPlatform(etcd);
    const shell = await live.fleet.shell(host);
    await must(shell, `start ${etcd.service}`, platform.start(etcd));
    const problem = await awaitMember(live, live.after, rowOf(live.after, host), shell, etcd);
    if (!problem) return;
    const log = await logOf(shell, platform.log(etcd));
    throw new QuorateError(
      `${host}: etcd did not come up: ${problem}${log}`,
      'Mend what the log shows, and run again.',
    );
  },
};
