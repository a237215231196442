import { atLeast } from '../facts/version.js';
import { type Finding, warning } from '../plan.js';

type Job = 'learners' | 'force-new-cluster';

/** Releases with faults in what quorate relies on: from, fixed in, the job, and what goes wrong. */
const FAULTS: [string, string, Job, string][] = [
  [
    '3.5.1',
    '3.5.20',
    'learners',
    'does not record a promotion in its v3 store, which breaks a later upgrade straight to 3.6',
  ],
  ['3.4.0', '3.4.24', 'learners', 'can promote a learner that never started (quorate checks this itself)'],
  ['3.5.0', '3.5.7', 'learners', 'can promote a learner that never started (quorate checks this itself)'],
  ['3.5.0', '3.5.25', 'force-new-cluster', 'can leave old members or learners in the list of a forced new cluster'],
  ['3.6.0', '3.6.6', 'force-new-cluster', 'can leave learners in the list of a forced new cluster'],
  ['3.6.0', '3.6.4', 'learners', 'can fail to start while it replays a promotion'],
];

/** For one job, or for all. */
export function knownFaults(version: string | undefined, job?: Job): Finding[] {
  return FAULTS.filter(
    ([from, fixed, of]) => (!job || of === job) && atLeast(version, from) && !atLeast(version, fixed),
  ).map(([, fixed, , fault]) =>
    warning('known-fault', null, `etcd ${version} ${fault}`, `Upgrade to ${fixed} or later when you can.`),
  );
}
