import { intents } from '../model/cluster/intents.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { listed } from '../model/words.js';
import type { Live, StepKind } from './step.js';
import {
  askNodes,
  byHand,
  isPausedInEtcd,
  noteOf,
  type PatroniParams,
  setPause,
  simulatePause,
} from './support/patroni.js';
import { type IntentParams, writeIntent } from './write-intent.js';

/** Pauses a Patroni cluster, after noting on its hosts that the pause is quorate's to end. */
export const pausePatroni: StepKind<PatroniParams> = {
  kind: 'pause-patroni',
  sign: '~',
  describe: (params) =>
    `pause Patroni cluster ${params.scope} (${listed(noteOf(params).hosts)}), which suspends its failover`,

  simulate(params, facts, before) {
    writeIntent.simulate(writing(params), facts, before);
    simulatePause(params, facts, true);
  },

  async run(params, live) {
    try {
      await pause(params, live);
    } catch (cause) {
      const fix = `Mend that, and run again. To try it ${byHand(params, live.before.facts, 'list')}
    To go on without a pause, and risk a failover, add -e etcd_pause_patroni=false`;
      throw new QuorateError(`Patroni cluster ${params.scope} was not paused: ${messageOf(cause)}`, fix, { cause });
    }
  },
};

function writing(params: PatroniParams): IntentParams {
  const intent = noteOf(params);
  return { host: null, hosts: intent.hosts, intent };
}

async function pause(params: PatroniParams, live: Live): Promise<void> {
  const paused = await isPausedInEtcd(params, live);
  const noted = intents(live.before, 'patroni-pause').some(({ scope }) => scope === params.scope);
  // Someone else's pause gets no note, and so is not ended.
  if (paused && !noted) return live.progress('it is paused already, and will be left so');
  await writeIntent.run(writing(params), live);
  if (paused) return;
  if ((await askNodes(params, live)).some(({ state }) => state.reachesEtcd && !state.hasLeader))
    throw new Error('it has no leader now, and a pause would keep it from choosing one');
  await setPause(params, live, 'pause');
}
