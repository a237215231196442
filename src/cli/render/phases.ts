import type { PlannedStep } from '../../model/plan.js';

/** A plan of fewer steps reads well without headings. */
const LONG_PLAN = 10;

export interface Phase {
  title: string | undefined;
  /** The number of its first step, from 1. */
  first: number;
  steps: PlannedStep[];
}

/** The steps in order, under their headings. A short plan is one phase, with no title. */
export function phasesOf(steps: PlannedStep[]): Phase[] {
  const phases: Phase[] = [];
  for (const [i, step] of steps.entries()) {
    const title = steps.length >= LONG_PLAN ? step.phase : undefined;
    const last = phases.at(-1);
    if (last && last.title === title) last.steps.push(step);
    else phases.push({ title, first: i + 1, steps: [step] });
  }
  return phases;
}
