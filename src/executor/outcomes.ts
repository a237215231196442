import type { Task } from './execute.js';

/** How a step of the plan has ended. */
export interface StepOutcome {
  outcome: 'done' | 'failed' | 'not-run';
  /** Absent if it was not run. */
  ms?: number;
}

/** The same task, which notes how it ends in its place among `outcomes`. */
export function noting(outcomes: StepOutcome[], task: Task): Task {
  const work: Task['work'] = async (progress) => {
    const began = performance.now();
    const note = (outcome: StepOutcome['outcome']): void => {
      outcomes[task.number - 1] = { outcome, ms: Math.round(performance.now() - began) };
    };
    try {
      await task.work(progress);
      note('done');
    } catch (error) {
      note('failed');
      throw error;
    }
  };
  return { ...task, work };
}
