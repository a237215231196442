import { type Finding, warning } from '../plan.js';
import { faultsOf } from '../releases/lookup.js';
import type { Fault } from '../releases/table.js';

/** The faults of a release that one of quorate's jobs meets, or that any of them does. */
export function knownFaults(version: string | undefined, job?: Fault['job']): Finding[] {
  return faultsOf(version)
    .filter((fault) => fault.job && fault.job === (job ?? fault.job))
    .map(({ what, fixedIn }) =>
      warning('known-fault', null, `etcd ${version} ${what}`, `Upgrade to ${fixedIn} or later when you can.`),
    );
}
