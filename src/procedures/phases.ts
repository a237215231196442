import type { Draft } from './draft.js';

/** The headings of work that both a role and the end of a procedure plan. */
export const PHASES = {
  repair: 'Bring members back',
  trust: 'Trust the new CA beside the old',
  certificates: 'Issue certificates',
  clients: 'Update the clients',
  untrust: 'Stop trusting the old CA',
};

/** The same draft, whose steps are shown under a heading. The innermost heading wins. */
export function inPhase(draft: Draft, title: string): Draft {
  return {
    get cluster() {
      return draft.cluster;
    },
    add: (kind, params, reason, phase = title) => draft.add(kind, params, reason, phase),
    report: (...findings) => draft.report(...findings),
  };
}
