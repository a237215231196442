import { createInterface } from 'node:readline/promises';
import type { Writable } from 'node:stream';
import { apply as applyPlaybook, Blocked } from '../../index.js';
import { QuorateError, Refusal } from '../../model/errors.js';
import type { Plan } from '../../model/plan.js';
import { count } from '../../model/words.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { ApplyFlags } from '../options.js';
import { json, plain } from '../render/plain.js';
import { type ApplyReport, applyData, planData } from '../render/plan-json.js';
import { showProgress } from '../render/progress.js';
import { recap } from '../render/recap.js';
import { printPlan } from './plan.js';

export async function apply(playbook: string | undefined, flags: ApplyFlags): Promise<number> {
  const interruption = new AbortController();
  const asJson = flags.format === 'json';
  const report: ApplyReport = {};
  // Standard output carries one thing: a snapshot if one is asked for, else the JSON, else the text.
  let jsonOut: Writable = process.stdout;
  let textOut: Writable = asJson ? process.stderr : process.stdout;
  try {
    report.result = await applyPlaybook({
      ...(await libraryOptions(flags)),
      playbook,
      plan: flags.plan,
      allow: flags.allow,
      check: flags.check,
      signal: interruption.signal,
      confirm: flags.yes ? undefined : confirm,
      onPlan(plan, status) {
        report.planned = planData(plan, status, flags.diff);
        printPlan(plan, status, { ...flags, format: 'text' }, textOut);
      },
      onNotice: (text) => process.stderr.write(`${plain(text)}\n`),
      onEnd(result) {
        report.result = result;
        textOut.write(recap(result));
      },
      openOutput() {
        if (process.stdout.isTTY)
          throw new QuorateError('dest=- would write a snapshot to the terminal', 'Send it to a program or a file.');
        [jsonOut, textOut] = [process.stderr, process.stderr];
        return process.stdout;
      },
      onStart({ steps }) {
        interruptOnSignals(interruption);
        return showProgress(steps.length);
      },
    });
    return EXIT.done;
  } catch (error) {
    report.error = error;
    // The plan that was printed shows each blocker.
    if (error instanceof Blocked) return EXIT.refused;
    throw error;
  } finally {
    if (asJson) jsonOut.write(json(applyData(report)));
  }
}

async function confirm({ steps }: Plan): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new Refusal(
      'There is no terminal to ask for confirmation. Nothing was changed.',
      'Review the plan, and add --yes.',
    );
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  const answer = await Promise.race([
    prompt.question(`\nApply ${count(steps.length, 'step')}? [y/N] `).catch(() => ''),
    closed,
  ]);
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

function interruptOnSignals(interruption: AbortController): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (interruption.signal.aborted) {
        process.stderr.write('Stopped in the middle of a step. To go on, run the same command again.\n');
        process.exit(EXIT.error);
      }
      process.stderr.write(
        '\nStopping after this step, or once quorum is back if the plan gave it up. Press Ctrl-C again to stop at once.\n',
      );
      interruption.abort(signal);
    });
  }
}
