import { messageOf, QuorateError } from '../model/errors.js';
import { intentPath } from '../model/facts/intent.js';
import { must } from '../remote/commands.js';
import { poll } from '../remote/poll.js';
import { sh } from '../remote/quote.js';
import { clearIntent } from './clear-intent.js';
import type { Live, StepKind } from './step.js';
import { startTimeoutMs } from './support/await-member.js';
import {
  askNodes,
  byHand,
  isPausedInEtcd,
  noteOf,
  type PatroniParams,
  setPause,
  simulatePause,
} from './support/patroni.js';

/** `holders` have the note. Patroni may have stopped on some of them since. */
type ResumePatroni = PatroniParams & { holders: string[] };

/** Ends a pause that quorate has noted as its own, and deletes the note. Any other pause is left alone. */
export const resumePatroni: StepKind<ResumePatroni> = {
  kind: 'resume-patroni',
  sign: '~',
  always: true,
  describe: ({ scope }) => `resume Patroni cluster ${scope}, once its primary reaches etcd`,

  simulate(params, facts, before) {
    clearIntent.simulate({ host: null, hosts: params.holders, intent: noteOf(params) }, facts, before);
    simulatePause(params, facts, false);
  },

  async run(params, live) {
    try {
      await resume(params, live);
    } catch (cause) {
      const message = `Patroni cluster ${params.scope} may still be paused, and would then not fail over: ${messageOf(cause)}`;
      const fix = `Once etcd serves it, \`quorate apply\` resumes it. To do that by hand ${byHand(params, live.before.facts, 'resume')}`;
      throw new QuorateError(message, fix, { cause });
    }
  },
};

async function resume(params: ResumePatroni, live: Live): Promise<void> {
  const path = intentPath(noteOf(params));
  const onHost = async (host: string, what: string, script: string): Promise<string> =>
    must(await live.fleet.shell(host), what, script);
  // After a failure some host may be gone, and the pause may never have been made.
  const looks = await Promise.allSettled(
    params.holders.map((host) => onHost(host, 'look for an intent', sh`[ ! -e ${path} ] || echo noted`)),
  );
  if (looks.every(({ status }) => status === 'rejected')) throw new Error('none of its hosts can be reached');
  const holders = params.holders.filter((_, i) => looks[i]?.status === 'fulfilled' && looks[i].value !== '');
  if (holders.length === 0) return;

  await awaitPrimary(params, live);
  if (await isPausedInEtcd(params, live)) {
    // patronictl also waits for a node that has just died. That one reads the config anew when it starts.
    await setPause(params, live, 'resume').catch(async (error) => {
      if (await isPausedInEtcd(params, live)) throw error;
    });
  }
  await Promise.all(holders.map((host) => onHost(host, 'clear an intent', sh`rm -f ${path}`)));
}

/**
 * Resumed without its leader key, a primary would demote itself, or lose the key to a replica. So it must be seen to
 * reach etcd from now on. With no primary there is nothing to protect, and a failover is what the cluster needs.
 */
async function awaitPrimary(params: PatroniParams, live: Live): Promise<void> {
  const since = new Map<string, number>();
  const problem = await poll(startTimeoutMs(live.before), async () => {
    const primary = (await askNodes(params, live)).find(({ state }) => state.primary);
    if (!primary?.state.paused) return undefined;
    const { host, now, sawEtcdAt = Number.POSITIVE_INFINITY, state } = primary;
    const began = since.get(host) ?? now;
    since.set(host, began);
    live.progress(`waiting for the primary on ${host} to reach etcd`);
    if (sawEtcdAt <= began) return `its primary on ${host} does not reach etcd, and would be demoted`;
    return state.hasLeader ? undefined : `its primary on ${host} does not hold the leader key, and could be demoted`;
  });
  if (problem) throw new Error(problem);
}
