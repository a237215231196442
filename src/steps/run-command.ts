import type { Cluster, Row } from '../model/cluster/cluster.js';
import { hostRows, tally } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { hostFacts } from '../model/facts/facts.js';
import { hostOf } from '../model/facts/urls.js';
import { risk } from '../model/plan.js';
import { count } from '../model/words.js';
import { logTail } from '../platforms/mask.js';
import type { Fleet } from '../remote/fleet.js';
import { GiveUp, poll } from '../remote/poll.js';
import type { Live, StepKind } from './step.js';
import { startTimeoutMs } from './support/await-member.js';
import { etcdOf, expectAsPlanned } from './support/members.js';

export interface Command {
  host: string;
  run: string;
  on: 'host' | 'operator';
  /** Seconds. */
  timeout: number;
}

export const runCommand: StepKind<Command & { unless?: string }> = {
  kind: 'command',
  sign: '~',
  describe({ host, run, on }, before) {
    const waits = servingRow(before, host) ? ', then wait until its member serves' : '';
    return `run${on === 'operator' ? ' on this machine' : ''}${waits}: ${run.trim()}`;
  },

  // What a command does is not known. With every voter up, waiting for this one is enough; with one down, it is not.
  risks({ host }, before) {
    const [now, without] = [tally(before), tally(before, host)];
    if (!before.quorum || now.up === now.voters || without.survives >= 0) return [];
    const message = `Only ${now.up} of ${count(now.voters, 'voter')} are up, so quorum is lost if the command disturbs this member`;
    return [
      risk(
        'downtime',
        host,
        message,
        'To avoid it, first bring back or remove the voters that are down: quorate apply',
      ),
    ];
  },

  simulate({ host, unless }, facts) {
    const machine = hostFacts(facts, host);
    if (unless) machine.checks[unless] = true;
    // It may well open a firewall, so a blocked port is no longer a reason to refuse. A join checks again.
    for (const from of facts.hosts) {
      for (const [target, met] of Object.entries(from.reach)) {
        const toIt = machine.addresses.some(({ ip }) => ip === hostOf(`http://${target}`));
        if (met === 'blocked' && toIt) from.reach[target] = machine.etcd?.running ? 'unknown' : 'refused';
        else if (met === 'blocked' && from === machine && !machine.etcd?.running) from.reach[target] = 'unknown';
      }
    }
  },

  run: runAndWait,
};

/**
 * A command on a member's host may stop that member. So it runs only while the others are up, and the step ends only
 * once the member serves again: otherwise the next host's command could take a second voter away.
 */
export async function runAndWait(command: Command, live: Live): Promise<void> {
  const { before, fleet } = live;
  const row = servingRow(before, command.host);
  if (row) await expectAsPlanned(fleet, before);
  await runOnce(command, fleet);
  if (row) await awaitServing(row, live);
}

/** Waits for a member that a command may have restarted. A linearizable read succeeds only once it has caught up. */
export async function awaitServing(row: Row, live: Live): Promise<void> {
  const { before, fleet } = live;
  const complaint = await poll(startTimeoutMs(before), async () => {
    if (!fleet.etcdThrough && !(await fleet.shell(row.name)).connected) throw new GiveUp('the SSH connection was lost');
    live.progress('waiting for its member to serve again');
    const etcd = await etcdOf(fleet, before, row);
    await (before.quorum && !row.member?.learner ? etcd.read() : etcd.status());
    return undefined;
  });
  if (!complaint) return;
  throw new QuorateError(
    `${row.name}: its member was not seen to serve again after the command: ${complaint}`,
    'No other host was touched since. `quorate apply` starts a stopped member. If it only needs longer, raise etcd_start_timeout.',
  );
}

function servingRow(cluster: Cluster, host: string): Row | undefined {
  return hostRows(cluster).find((row) => row.name === host && row.up);
}

/** On the operator's machine, the command finds the host's name in `QUORATE_HOST`. */
export async function runOnce({ host, run, on, timeout }: Command, fleet: Fleet): Promise<void> {
  const timeoutMs = timeout * 1000;
  let outcome: { code: number | string; output: string };
  if (on === 'host') {
    const { code, stdout, stderr } = await (await fleet.shell(host)).run(run, { timeoutMs });
    outcome = { code, output: `${stdout}\n${stderr}` };
  } else {
    const { execa } = await import('execa');
    const options = {
      env: { QUORATE_HOST: host },
      stdin: 'ignore',
      all: true,
      reject: false,
      timeout: timeoutMs,
    } as const;
    const { exitCode, signal, all } = await execa('sh', ['-c', run], options);
    outcome = { code: exitCode ?? signal ?? 'none', output: all };
  }
  fleet.forget(host);
  if (outcome.code === 0) return;
  throw new QuorateError(
    `${host}: the command failed (exit ${outcome.code}): ${run.trim()}\n${logTail(outcome.output).replace(/^/gm, '    ')}`,
    'Mend the command or what it reports, then run again.',
  );
}
