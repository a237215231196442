import { isBlocked, type Plan } from '../../model/plan.js';
import { count, listed } from '../../model/words.js';
import type { Status } from '../../planner/status.js';
import { colours } from './colours.js';
import { plainData } from './plain.js';
import { detailOf, findingLines, headlines, nameOf, paragraphs, roleOf, verdictCell } from './status-text.js';
import { type Detail, stepLines } from './step-lines.js';
import { table } from './table.js';
import { wrap } from './wrap.js';

export function planText(rawPlan: Plan, rawStatus: Status, detail: Detail): string {
  const [plan, status] = plainData([rawPlan, rawStatus] as const);
  const rows = status.members.map((member) => ({
    cells: [nameOf(member), verdictCell(member), roleOf(member), member.peerUrls.join(', ') || '-'],
    note: detailOf(member),
  }));
  const ending = [...conclusion(plan, status).split('\n'), ...stillDown(plan, status)];
  return paragraphs(
    headlines(status),
    table(['HOST', 'VERDICT', 'ROLE', 'PEER URL'], rows),
    stepLines(plan, detail),
    findingLines(plan.findings, { logs: detail.reasons }),
    ending.flatMap((line) => wrap(line, '', '  ')),
  );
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
