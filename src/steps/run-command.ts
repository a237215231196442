import { QuorateError } from '../model/errors.js';
import { hostFacts } from '../model/facts/facts.js';
import { hostOf } from '../model/facts/urls.js';
import { logTail } from '../platforms/mask.js';
import type { Live, StepKind } from './step.js';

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
  describe: ({ run, on }) => `run${on === 'operator' ? ' on this machine' : ''}: ${run.trim()}`,

  simulate({ host, unless }, facts) {
    const site = hostFacts(facts, host);
    if (unless) site.checks[unless] = true;
    // It may well open a firewall, so a blocked port is no longer a reason to refuse. A join checks again.
    for (const from of facts.hosts) {
      for (const [target, met] of Object.entries(from.reach)) {
        const toIt = site.addresses.some(({ ip }) => ip === hostOf(`http://${target}`));
        if (met === 'blocked' && toIt) from.reach[target] = site.etcd?.running ? 'unknown' : 'refused';
        else if (met === 'blocked' && from === site && !site.etcd?.running) from.reach[target] = 'unknown';
      }
    }
  },

  run: execute,
};

/** On the operator's machine, the command finds the host's name in `QUORATE_HOST`. */
export async function execute({ host, run, on, timeout }: Command, { fleet }: Live): Promise<void> {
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
