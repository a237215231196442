import { isBlocked, type Plan, type PlannedStep } from '../../model/plan.js';
import { count, listed } from '../../model/words.js';
import type { Status } from '../../planner/status.js';
import { colours } from './colours.js';
import { columns, width } from './columns.js';
import { plainData } from './plain.js';
import { findingLines, headline, nameOf, paragraphs, roleOf, table, verdictCell } from './status-text.js';

export interface Detail {
  reasons: boolean;
  diffs: boolean;
}

const SIGN_COLOURS = { '+': colours.green, '-': colours.red, '~': colours.yellow };

export function planText(rawPlan: Plan, rawStatus: Status, detail: Detail): string {
  const [plan, status] = plainData([rawPlan, rawStatus] as const);
  const rows = status.members.map((member) => [
    nameOf(member),
    verdictCell(member),
    roleOf(member),
    member.peerUrls.join() || '-',
    member.verdict === 'unreachable' ? 'no SSH' : member.detail,
  ]);
  return paragraphs(
    [colours.bold(headline(status))],
    table(['HOST', 'VERDICT', 'ROLE', 'PEER URL', ''], rows),
    stepLines(plan, detail),
    findingLines(plan.findings),
    [conclusion(plan, status), ...stillDown(plan, status)],
  );
}

function stepLines({ steps, playbook }: Plan, detail: Detail): string[] {
  if (steps.length === 0) return [];
  const digits = String(steps.length).length;
  const lines = columns(
    steps.map(({ sign, host, summary }, i) => [
      `  ${String(i + 1).padStart(digits)}`,
      `${SIGN_COLOURS[sign](sign)} ${host ?? 'cluster'}`,
      summary,
    ]),
  );
  const title = colours.bold(`Plan: ${playbook}`);
  const edge = Math.max(width(title), ...lines.filter((_, i) => steps[i]?.voters).map(width)) + 3;
  const withSum = (line: string, sum: string): string => line + ' '.repeat(edge - width(line)) + sum;
  const body = steps.flatMap((step, i) => {
    const { voters } = step;
    const sum = voters && (voters.up < voters.needed ? colours.red : String)(`${voters.up} / ${voters.needed}`);
    return [
      sum ? withSum(lines[i] ?? '', sum) : (lines[i] ?? ''),
      ...details(step, detail).map((line) => `${' '.repeat(digits + 6)}${line}`),
    ];
  });
  return [steps.some((step) => step.voters) ? withSum(title, colours.dim('voters up / needed')) : title, ...body];
}

function details({ reason, diffs }: PlannedStep, detail: Detail): string[] {
  const tint = (line: string): string => (SIGN_COLOURS[line[0] as '+'] ?? colours.dim)(line);
  const patches = detail.diffs ? diffs.flatMap(({ patch }) => patch.trimEnd().split('\n')) : [];
  return [...(detail.reasons ? [colours.dim(`why: ${reason}`)] : []), ...patches.map(tint)];
}

/** "Nothing to do" alone would read as "all is well". */
function stillDown(plan: Plan, { members }: Status): string[] {
  const down = members.filter(({ up, peerUrls }) => !up && peerUrls.length > 0).map(nameOf);
  const idle = plan.steps.length === 0 && !isBlocked(plan);
  return idle && down.length > 0
    ? [colours.yellow(`Still down, and not mended by ${plan.playbook}: ${listed(down)}`)]
    : [];
}

/** 1, 4, 5, 6 as "1 and 4 to 6". */
function spans(numbers: number[]): string {
  const lasts = numbers.filter((n) => !numbers.includes(n + 1));
  const firsts = numbers.filter((n) => !numbers.includes(n - 1));
  return listed(firsts.map((first, i) => (first === lasts[i] ? `${first}` : `${first} to ${lasts[i]}`)));
}

export function conclusion(plan: Plan, status?: Status): string {
  const { steps, risks, afterwards, playbook } = plan;
  if (isBlocked(plan))
    return `Refused: ${playbook} cannot be planned until each blocker is mended. Nothing was changed.`;
  if (steps.length === 0) return 'Nothing to do.';
  // Steps that touch no member leave quorum as they find it.
  let held = !status?.clusterId || status.quorum;
  const without = steps.flatMap(({ voters }, i) => {
    const lacking = voters ? voters.up < voters.needed : !held;
    held ||= !lacking;
    return lacking ? [i + 1] : [];
  });
  const lack = status?.quorumKnown === false ? 'Quorum is not known to hold' : 'There is no quorum';
  const quorum =
    without.length === 0
      ? 'Quorum holds at every step.'
      : `${lack} during step${without.length > 1 ? 's' : ''} ${spans(without)}.`;
  const end = afterwards.survives < 0 ? 'no quorum' : `survives ${count(afterwards.survives, 'failure')}`;
  const allow = risks.length > 0 ? `\nApplying it needs --allow ${risks.join()}` : '';
  return `${quorum} Afterwards: ${count(afterwards.voters, 'voter')}, ${end}.${allow}`;
}
