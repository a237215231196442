import { rowOf } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { etcdOn } from '../model/facts/facts.js';
import { handsOver, simulateHandOver } from '../model/simulate/leadership.js';
import { hasJob } from '../platforms/boot.js';
import { poll } from '../remote/poll.js';
import { awaitServing, runOnce } from './run-command.js';
import type { Live, StepKind } from './step.js';
import { STOP_MS } from './stop-member.js';
import { startTimeoutMs } from './support/await-member.js';
import { awaitClients, healthyClients } from './support/local-clients.js';
import { handOver } from './support/members.js';
import {
  expectNoShutdown,
  GO_ON,
  noteDone,
  objectionsToTurn,
  simulateDone,
  type Turn,
  whyNoStart,
} from './support/turn.js';

interface RunInTurn extends Turn {
  run: string;
  /** Seconds. */
  timeout: number;
}

/** Runs the operator's command on a member's host. What it does is not known, so the member counts as down meanwhile. */
export const runInTurn: StepKind<RunInTurn> = {
  kind: 'run-in-turn',
  sign: '~',
  guarded: true,
  pauses: true,
  quorumRisk: 'downtime',
  objections: objectionsToTurn,

  describe({ host, run }, before) {
    const waits = rowOf(before, host).up ? ', wait until caught up' : '';
    return `${handsOver(before, host) ? 'move leadership away, then ' : ''}run \`${run.trim()}\`${waits}`;
  },

  simulate(params, facts, before) {
    simulateHandOver(facts, before, params.host);
    simulateDone(params, facts);
  },

  prove: (_, live) => expectNoShutdown(live),

  async run(params, live) {
    const { host, run, timeout } = params;
    const row = rowOf(live.before, host);
    const clients = await healthyClients(host, live);
    await handOver(live, host);
    await runOnce({ host, run, on: 'host', timeout }, live.fleet);
    await expectNoShutdown(live);
    if (row.up) {
      await awaitJobs(host, live);
      await awaitServing(row, live);
      await expectStartable(host, live);
    }
    await awaitClients(host, clients, live);
    await noteDone(params, live);
  },
};

/** After `systemctl restart --no-block`, it may be the old process that answers. */
async function awaitJobs(host: string, { before, fleet }: Live): Promise<void> {
  const { service } = etcdOn(before.facts, host);
  const shell = await fleet.shell(host);
  const problem = await poll(STOP_MS + startTimeoutMs(before), async () =>
    shell.connected && (await shell.run(hasJob(service), { reuseShell: true })).code === 0
      ? `systemd is still stopping or starting ${service}`
      : undefined,
  );
  if (problem) throw new QuorateError(`${host}: ${problem}`, `Read its journal on ${host} and mend that, ${GO_ON}`);
}

/** A command that spoils the config would otherwise do so on every host, and nothing would show until the next start. */
async function expectStartable(host: string, live: Live): Promise<void> {
  const problem = await whyNoStart(host, live, { boot: false });
  if (!problem) return;
  throw new QuorateError(
    `${host}: after the command, etcd runs but would not start again: ${problem}`,
    `No other host was touched since. Undo that on ${host} before anything restarts etcd there, and mend the command.`,
  );
}
