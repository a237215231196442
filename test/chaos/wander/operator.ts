// Runs quorate for a walk, and tells the judge what each run was allowed to do.
import { setTimeout as sleep } from 'node:timers/promises';
import { risksIn } from '../../e2e/advice.js';
import { type Step, watch } from '../../support/watch.js';
import type { Judge } from './judge.js';
import type { World } from './world.js';

export interface Stop {
  signal: 'SIGINT' | 'SIGKILL';
  at(step: Step): boolean;
  delayMs: number;
}

export interface Outcome {
  code: number;
  output: string;
  /** The step that was under way when the signal was sent. */
  stoppedAt?: Step;
}

/** The steps that `data-loss` is for. A run that was stopped before them excuses nothing. */
const REPLACES_DATA = /force a new cluster|move the restored data/;

export class Operator {
  /** Every command with its output, to explain a failure. */
  readonly transcript: string[] = [];

  constructor(
    private readonly world: World,
    private readonly judge: Judge,
  ) {}

  async status(): Promise<Outcome> {
    const { code, stdout, stderr } = await this.world.lab.quorate(['status', '-i', this.world.inventory()]);
    return this.record(['status'], { code, output: stdout + stderr });
  }

  /** A run that takes longer than `patienceMs` is killed. */
  async apply(args: string[], patienceMs: number, stop?: Stop): Promise<Outcome> {
    const run = watch(this.world.lab, this.world.inventory(), args);
    const timer = setTimeout(() => run.child.kill('SIGKILL'), patienceMs);
    const stoppedAt = stop && (await run.at(stop.at));
    if (stoppedAt) {
      await sleep(stop.delayMs);
      run.child.kill(stop.signal);
    }
    const { code } = await run.done;
    clearTimeout(timer);
    const outcome = this.record(['apply', ...args], { code, output: run.output(), stoppedAt });

    if (run.begun().some(({ summary }) => REPLACES_DATA.test(summary))) {
      if (risksIn(args).includes('data-loss')) await this.judge.excuseWritesSoFar();
      if (risksIn(args).includes('unfenced')) await this.fenceByHand();
    }
    return outcome;
  }

  /** Whoever allows `unfenced` promises that the members out of reach never start again. No later run is excused. */
  private async fenceByHand(): Promise<void> {
    const { world } = this;
    for (const host of world.ours) if (!host.pid || !world.groups.has(host)) await world.removeData(host);
  }

  private record(args: string[], outcome: Outcome): Outcome {
    const groups = [...this.world.groups].map(([host, group]) => `${host.name}=${group}`).sort();
    this.transcript.push(`$ quorate ${args.join(' ')}  # ${groups.join(' ')}\n${outcome.output}exit ${outcome.code}`);
    if (/This is a fault in quorate/.test(outcome.output)) throw new Error('A run ended with no advice');
    return outcome;
  }
}
