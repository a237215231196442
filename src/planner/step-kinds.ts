import { present } from '../model/facts/facts.js';
import { OWNERS } from '../owners/index.js';
import { HOST_STEPS } from '../steps/index.js';
import type { Params, StepKind } from '../steps/step.js';

export const STEP_KINDS: StepKind<Params>[] = [...HOST_STEPS, ...OWNERS.flatMap((owner) => owner.steps)];

export function stepKind(kind: string): StepKind<Params> {
  return present(
    STEP_KINDS.find((each) => each.kind === kind),
    `kind of step ${kind}`,
  );
}
