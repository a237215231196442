import { type HostRow, memberOn, rowOf } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { etcdOn, type Installation, present } from '../model/facts/facts.js';
import { dataDirOf } from '../model/facts/settings.js';
import { bringUp } from '../model/simulate/members.js';
import { ETCD } from '../model/tls/daemons.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { removeFromList } from './remove-member.js';
import { setAsideScript } from './set-aside-data.js';
import type { Live, StepKind } from './step.js';
import { STOP_MS, stopScript } from './stop-member.js';
import { awaitMember, logOf } from './support/await-member.js';
import { settleOwed } from './support/journal.js';
import { objectionsToStart } from './support/may-start.js';

interface StartMember {
  host: string;
  /** End any process first, as it has the settings from before. */
  afresh?: boolean;
}

/** Starts a member. One that is joining and does not come up is taken out again. */
export const startMember: StepKind<StartMember> = {
  kind: 'start-member',
  sign: '+',
  guarded: true,
  objections: objectionsToStart,

  describe({ host }, before) {
    const { machine, member } = rowOf(before, host);
    return `start and enable ${machine.etcd?.service}${member?.learner ? ', wait until caught up' : ''}`;
  },

  simulate({ host }, facts, before) {
    etcdOn(facts, host).enabled = true;
    bringUp(facts, before, host, memberOn(before, host));
  },

  async run({ host, afresh }, live) {
    const row = rowOf(live.before, host);
    const etcd = etcdOn(live.before.facts, host);
    const platform = memberPlatform(etcd);
    const shell = await live.fleet.shell(host);
    const script = `${afresh ? `${platform.stop(etcd)}\n${settleOwed(etcd)}\n` : ''}${platform.start(etcd)}`;
    let problem = await must(shell, `start ${etcd.service}`, script, { timeoutMs: STOP_MS }).then(
      () => undefined,
      messageOf,
    );
    live.fleet.hangUp(host);
    // Until a majority runs, a member serves nothing, so there is nothing to wait for.
    if (!problem && live.after.quorum)
      problem = await awaitMember(live, live.after, rowOf(live.after, host), shell, etcd);
    if (!problem) return live.journal.confirm(host, ETCD, true);

    const log = await logOf(shell, platform.log(etcd));
    if (row.verdict !== 'joining') {
      if (!shell.connected) throw new QuorateError(problem, `Check that ${host} is up, then run again.`);
      // A member can be rebuilt only from others that have quorum.
      const orReplace = live.before.quorum ? `, or rebuild the member: quorate apply replace -e member=${host}` : '.';
      const fix = `Mend what the log shows and run again${orReplace}`;
      throw new QuorateError(`${host}: etcd did not come up: ${problem}${log}`, fix);
    }
    if (!live.before.quorum) {
      const fix = `The cluster has no quorum until it runs. Mend what the log shows and run again, or give the join up: quorate apply recover-quorum`;
      throw new QuorateError(`${host}: etcd did not join: ${problem}${log}`, fix);
    }
    const undone = await undoJoin(live, row, etcd);
    throw new QuorateError(
      `${host}: etcd did not join: ${problem}${log}\n${undone}`,
      `Mend the cause on ${host}, then run again.`,
    );
  },
};

async function undoJoin(live: Live, { name, member }: HostRow, etcd: Installation): Promise<string> {
  try {
    await removeFromList(live, name, present(member, `member of ${name}`), null);
  } catch (error) {
    return `The join could not be undone: ${messageOf(error)}`;
  }
  const script = `${stopScript(etcd)}\n${setAsideScript([dataDirOf(etcd.settings)], etcd.settings['wal-dir'])}`;
  return must(await live.fleet.shell(name), `stop ${etcd.service}`, script, { timeoutMs: STOP_MS }).then(
    () => `The join was undone: the member is removed, and ${etcd.service} is stopped.`,
    (error) => `The member was removed again, but ${messageOf(error)}`,
  );
}
