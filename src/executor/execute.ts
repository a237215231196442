import { type Cluster, voters } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import type { PlannedStep } from '../model/plan.js';
import { count, unique } from '../model/words.js';
import { stepKind } from '../planner/step-kinds.js';
import type { Fleet } from '../remote/fleet.js';
import { advance } from '../steps/advance.js';
import { startMember } from '../steps/start-member.js';
import type { Live } from '../steps/step.js';
import { Journal } from '../steps/support/journal.js';
import { expectAsPlanned, LOOK_AGAIN } from '../steps/support/members.js';
import type { Lock } from './lock.js';
import type { RunLog } from './run-log.js';

export interface Task {
  /** From 1. */
  number: number;
  step: PlannedStep;
  work(progress: (text: string) => void): Promise<void>;
}

export interface Run extends Pick<Live, 'output' | 'notice' | 'signed'> {
  fleet: Fleet;
  lock: Lock | undefined;
  log: RunLog;
  /** Shows tasks that run side by side. It waits for them all, and rejects if one did. */
  show(tasks: Task[]): Promise<void>;
  interrupted?: AbortSignal;
  /** The steps that have ended well, for the recap. */
  done: PlannedStep[];
}

/** Runs steps in order, keeping the model in step with them. Gives the cluster as it should now be. */
export async function execute(steps: PlannedStep[], start: Cluster, run: Run): Promise<Cluster> {
  const shared = {
    fleet: run.fleet,
    journal: new Journal(run.fleet, start.facts),
    authorities: new Map(),
    signed: run.signed,
    lastStart: { at: Number.NEGATIVE_INFINITY },
    interrupted: run.interrupted,
    output: run.output,
    notice: run.notice,
  };
  let cluster = start;
  let next = 0;
  const runNext = async (): Promise<void> => {
    if (run.interrupted?.aborted && mayPause(start, cluster, steps[next])) {
      const fix =
        'It is safe to leave it so. To go on, run the same command again (with a new plan, if it was a saved one).';
      throw new QuorateError(`Interrupted after ${next} of ${count(steps.length, 'step')}`, fix);
    }
    if (run.lock?.loss) throw run.lock.loss;
    const tasks: Task[] = [];
    for (const step of steps.slice(next)) {
      const kind = stepKind(step.kind);
      const staging = kind.staging?.(step.params, cluster) ?? false;
      if (tasks.length > 0 && !staging) break;
      const before = cluster;
      cluster = advance(before, kind, step.params);
      tasks.push(task(step, ++next, { ...shared, before, after: cluster }, run));
      if (!staging) break;
    }
    await run.show(tasks);
  };
  try {
    while (next < steps.length) await runNext();
    return cluster;
  } catch (error) {
    const live = { ...shared, before: cluster, after: cluster };
    const owed = owedAfter(steps, next).map((step) => task(step, steps.indexOf(step) + 1, live, run));
    const loss = run.lock?.loss;
    // A step that fails as its host goes away is not the whole story.
    const cause = !loss || loss.message === messageOf(error) ? error : combined([error, loss]);
    // Without the lock on a majority, another run may have begun, and may rely on those settings.
    throw !loss || run.lock?.holdsMajority(start) ? await afterPuttingBack(cause, owed, run) : cause;
  }
}

/** The steps from `next` on that put a setting back, each once. */
function owedAfter(steps: PlannedStep[], next: number): PlannedStep[] {
  const owed = steps.slice(next).filter(({ kind }) => stepKind(kind).always);
  return [...new Map(owed.map((step) => [JSON.stringify([step.kind, step.params]), step])).values()];
}

/** Runs the steps that put a setting back. One that fails adds to the error that ended the run. */
async function afterPuttingBack(error: unknown, tasks: Task[], run: Run): Promise<unknown> {
  const errors = [error];
  for (const each of tasks) await run.show([each]).catch((another) => errors.push(another));
  return errors.length === 1 ? error : combined(errors);
}

function combined(errors: unknown[]): QuorateError {
  return new QuorateError(errors.map(messageOf).join('\n'), unique(errors.map(fixOf)).join(' '), { cause: errors[0] });
}

function fixOf(error: unknown): string {
  return error instanceof QuorateError ? error.fix : LOOK_AGAIN;
}

/** Not in an outage of the run's own making, nor while a voter that was just added waits for its start. */
function mayPause(start: Cluster, now: Cluster, next: PlannedStep | undefined): boolean {
  const awaited = voters(now).some((row) => row.name === next?.host && row.verdict === 'joining');
  return (now.quorum || !start.quorum) && !(awaited && next?.kind === startMember.kind);
}

function task(step: PlannedStep, number: number, live: Omit<Live, 'progress'>, { log, done }: Run): Task {
  const kind = stepKind(step.kind);
  const work: Task['work'] = async (progress) => {
    const began = performance.now();
    const about = { number, kind: step.kind, host: step.host, summary: step.summary };
    log.write('step-started', about);
    try {
      await kind.warmUp?.(step.params, live.before, live.fleet);
      await kind.prove?.(step.params, { ...live, progress });
      // A start can only help, and most of all when another voter has just died.
      if (kind.guarded && step.kind !== startMember.kind) await expectAsPlanned(live.fleet, live.before);
      // Once the cluster may have come to depend on a host, what was staged there stays.
      if (kind.guarded) live.journal.undo.close();
      await kind.run(step.params, { ...live, progress });
      done.push(step);
      log.write('step-done', { ...about, ms: Math.round(performance.now() - began) });
    } catch (error) {
      log.write('step-failed', { ...about, ms: Math.round(performance.now() - began), error: messageOf(error) });
      throw new QuorateError(
        `Step ${number} failed (${step.host ?? 'cluster'}: ${step.summary})\n${messageOf(error)}`,
        fixOf(error),
        { cause: error },
      );
    }
  };
  return { number, step, work };
}

/** A step is never left running behind one that has failed. */
export async function allEnded(runs: Promise<void>[]): Promise<void> {
  await Promise.allSettled(runs);
  await Promise.all(runs);
}
