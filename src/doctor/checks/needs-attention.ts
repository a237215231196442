import type { Check } from '../examination.js';
import { needsAction } from '../finding.js';

/** The doctor is never content with a cluster that `status` is not content with. */
export const needsAttention: Check = ({ attention, cutShort }, found) => {
  if (attention === undefined || cutShort || found.some(needsAction)) return [];
  return [
    {
      code: 'needs-attention',
      severity: 'warning',
      host: null,
      message: 'The measurements are sound, but the cluster has unfinished work or differs from the inventory',
      evidence: attention,
      fix: 'See what it is: quorate status',
    },
  ];
};
