import type { FindingCode } from '../model/finding-codes.js';

/** From the worst. `critical` means that writes or data are failing or about to, and `info` needs nobody tonight. */
export const SEVERITIES = ['critical', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Within one severity, findings are listed in this order, which has causes before their effects. */
export const DOCTOR_CODES = [
  'no-quorum',
  'quorum-unknown',
  'cluster-not-found',
  'disk-full',
  'quota',
  'alarm',
  'force-new-cluster',
  'config-damaged',
  'ca-expiry',
  'certificate-expiry',
  'certificate-names',
  'slow-member',
  'slow-disk',
  'peer-link',
  'member-down',
  'host-unreachable',
  'leader-changes',
  'clock',
  'large-prefix',
  'fragmented',
  'unit-disabled',
  'drift',
  'needs-attention',
  'known-fault',
  'plaintext',
  'unmeasured',
] as const satisfies FindingCode[];
export type DoctorCode = (typeof DOCTOR_CODES)[number];

export interface DoctorFinding {
  code: DoctorCode;
  severity: Severity;
  /** Null where the cause is the whole cluster's. */
  host: string | null;
  message: string;
  /** What was measured, and the threshold that it passed. */
  evidence: string;
  fix: string;
}

export function worstFirst(a: DoctorFinding, b: DoctorFinding): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    DOCTOR_CODES.indexOf(a.code) - DOCTOR_CODES.indexOf(b.code)
  );
}

export function needsAction({ severity }: DoctorFinding): boolean {
  return severity !== 'info';
}

/** Whether one of these causes has been found on a host. */
export function hasCause(found: DoctorFinding[], host: string, ...codes: DoctorCode[]): boolean {
  return found.some((each) => each.host === host && needsAction(each) && codes.includes(each.code));
}
