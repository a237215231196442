import type { FindingCode } from './finding-codes.js';

export const RISKS = ['downtime', 'new-ca', 'remove', 'unmanaged-clients', 'data-loss', 'unfenced'] as const;
export type Risk = (typeof RISKS)[number];

export interface Finding {
  /** Stable, for scripts. The message may be reworded in any release. */
  code: FindingCode;
  severity: 'blocker' | 'warning';
  host: string | null;
  message: string;
  fix: string;
  /** Set on the warning that explains a risk. */
  risk?: Risk;
  /** The end of the log of the member that it is about. */
  log?: string;
}

export interface PlannedStep {
  kind: string;
  host: string | null;
  /** The heading that it stands under in a long plan. Plans that earlier releases saved have none. */
  phase?: string;
  summary: string;
  reason: string;
  sign: '+' | '-' | '~';
  /** The risks that this step itself carries. Those of the plan are the union. */
  risks: Risk[];
  /** At the step's worst moment. Only on steps that touch a member or the membership. */
  voters?: { up: number; needed: number };
  diffs: { path: string; patch: string }[];
  params: { host: string | null };
}

export interface Plan {
  formatVersion: 1;
  playbook: string;
  risks: Risk[];
  findings: Finding[];
  steps: PlannedStep[];
  /** The cluster once the plan has run. */
  afterwards: { voters: number; survives: number };
}

export function blocker(code: FindingCode, host: string | null, message: string, fix: string): Finding {
  return { code, severity: 'blocker', host, message, fix };
}

export function warning(code: FindingCode, host: string | null, message: string, fix: string): Finding {
  return { code, severity: 'warning', host, message, fix };
}

/** The warning that explains a risk. Only a step can carry one. */
export type RiskFinding = Finding & { risk: Risk };

export function risk(name: Risk, host: string | null, message: string, fix: string): RiskFinding {
  return { ...warning(`risk-${name}`, host, message, fix), risk: name };
}

export function isBlocked(plan: { findings: Finding[] }): boolean {
  return plan.findings.some((finding) => finding.severity === 'blocker');
}

export function asWarning(finding: Finding): Finding {
  return { ...finding, severity: 'warning' };
}
