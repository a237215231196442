import { alarm } from './checks/alarm.js';
import { certificateExpiry } from './checks/certificate-expiry.js';
import { certificateNames } from './checks/certificate-names.js';
import { clock } from './checks/clock.js';
import { configDamaged } from './checks/config-damaged.js';
import { diskFull } from './checks/disk-full.js';
import { drift } from './checks/drift.js';
import { forceNewCluster } from './checks/force-new-cluster.js';
import { fragmented } from './checks/fragmented.js';
import { knownFault } from './checks/known-fault.js';
import { largePrefix } from './checks/large-prefix.js';
import { leaderChanges } from './checks/leader-changes.js';
import { memberDown } from './checks/member-down.js';
import { needsAttention } from './checks/needs-attention.js';
import { noQuorum } from './checks/no-quorum.js';
import { peerLink } from './checks/peer-link.js';
import { plaintext } from './checks/plaintext.js';
import { quota } from './checks/quota.js';
import { slowDisk } from './checks/slow-disk.js';
import { slowMember } from './checks/slow-member.js';
import { unitDisabled } from './checks/unit-disabled.js';
import { unmeasured } from './checks/unmeasured.js';
import type { Check, Examination } from './examination.js';
import { type DoctorFinding, worstFirst } from './finding.js';

/** Each sees what those before it have found, so a cause comes before whatever it would otherwise be taken for. */
const CHECKS: Check[] = [
  noQuorum,
  slowMember,
  slowDisk,
  peerLink,
  memberDown,
  leaderChanges,
  clock,
  diskFull,
  quota,
  alarm,
  fragmented,
  largePrefix,
  forceNewCluster,
  configDamaged,
  unitDisabled,
  drift,
  certificateExpiry,
  certificateNames,
  plaintext,
  knownFault,
  unmeasured,
  needsAttention,
];

export function diagnose(examination: Examination): DoctorFinding[] {
  const found: DoctorFinding[] = [];
  for (const check of CHECKS) found.push(...check(examination, found));
  return found.sort(worstFirst);
}
