import { interpret, rowOf } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { etcdOn, hostFacts } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { dataDirOf } from '../model/facts/settings.js';
import { copyFacts } from '../model/simulate/copy.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { seedDisk } from './install-restored-data.js';
import { setAsideScript } from './set-aside-data.js';
import { startMember } from './start-member.js';
import type { StepKind } from './step.js';
import { STOP_MS, stopScript } from './stop-member.js';
import { awaitMember, logOf, NEVER_STARTED } from './support/await-member.js';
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
    // A first start that exits can leave a WAL without members, on which no later start ever elects a leader.
    const dir = dataDirOf(etcd.settings);
    const leftNothingOfUse = problem.startsWith(NEVER_STARTED) && !hostFacts(live.before.facts, host).disks[dir]?.used;
    if (leftNothingOfUse) {
      const script = `${stopScript(etcd)}\n${setAsideScript([dir], walDirOf(etcd.settings))}`;
      await must(shell, 'set aside what the first start left', script, { timeoutMs: STOP_MS });
    }
    throw new QuorateError(
      `${host}: etcd did not come up: ${problem}${log}`,
      'Mend what the log shows, and run again.',
    );
  },
};
