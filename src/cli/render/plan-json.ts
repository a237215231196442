// The JSON of `plan` and `apply`. Fields may be added, and none removed.

import type { Applied, Plan, Status } from '../../index.js';
import { messageOf, QuorateError, Refusal } from '../../model/errors.js';

/** A plan without its steps' parameters, which only a saved plan needs. */
export function planData(plan: Plan, { clusterId, members }: Status, withDiffs = false) {
  const { formatVersion, playbook, risks, findings, afterwards } = plan;
  const steps = plan.steps.map(({ params: _, diffs, ...step }) => ({ ...step, ...(withDiffs && { diffs }) }));
  return { formatVersion, playbook, risks, findings, steps, afterwards, clusterId, members };
}

/** All that an apply got to, wherever it ended. */
export interface ApplyReport {
  planned?: ReturnType<typeof planData>;
  result?: Applied;
  error?: unknown;
}

const NO_PLAN = { formatVersion: 1, risks: [], findings: [], steps: [] };

export function applyData({ planned, result, error }: ApplyReport): object {
  const { steps, ...plan } = planned ?? NO_PLAN;
  const outcomes = result?.outcomes ?? [];
  const failure = error instanceof Refusal ? 'refused' : 'failed';
  return {
    // A step that failed may have done part of its work.
    changed: outcomes.some(({ outcome }) => outcome !== 'not-run'),
    outcome: error === undefined ? 'succeeded' : failure,
    error:
      error === undefined ? null : { message: messageOf(error), fix: error instanceof QuorateError ? error.fix : null },
    ...plan,
    steps: steps.map((step, i) => ({
      ...step,
      outcome: outcomes[i]?.outcome ?? 'not-run',
      ms: outcomes[i]?.ms ?? null,
    })),
    ms: Math.round(result?.ms ?? 0),
    committed: result?.committed ?? false,
    log: result?.log ?? null,
  };
}
