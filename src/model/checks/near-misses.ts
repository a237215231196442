import type { Desired } from '../facts/desired.js';
import { type Finding, warning } from '../plan.js';

export function nearMissFindings({ nearMisses = [] }: Desired): Finding[] {
  return nearMisses.map(({ written, meant, at }) =>
    warning(
      'variable-misspelt',
      null,
      `${at}: the variable ${written} is none of quorate's, and is passed over`,
      `If ${meant} is meant, rename it.`,
    ),
  );
}
