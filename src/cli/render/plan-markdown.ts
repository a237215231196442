import type { Finding, Plan } from '../../model/plan.js';
import type { Status } from '../../planner/status.js';
import { phasesOf } from './phases.js';
import { plainData } from './plain.js';
import { conclusion } from './plan-text.js';
import { headline, nameOf, paragraphs, roleOf } from './status-text.js';

/** Text that stays text: no markup, HTML or table cell of its own. */
function inline(text: string): string {
  return text
    .replace(/[\\`*[\]|~!$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, '\\$&')
    .replace(/[&<>@]|#(?=\d)/g, (char) => `&#${char.charCodeAt(0)};`)
    .split('\n')
    .map((line) => line.trim())
    .join('<br>');
}

function table(header: string[], rows: string[][]): string[] {
  return [header, header.map(() => '---'), ...rows.map((row) => row.map(inline))].map(
    (row) => `| ${row.join(' | ')} |`,
  );
}

function fenced(patch: string): string[] {
  const fence = '`'.repeat(Math.max(2, ...(patch.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return [`${fence}diff`, patch.trimEnd(), fence];
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [`### ${title}`, '', ...lines] : [];
}

function findingList(findings: Finding[]): string[] {
  return findings.map(
    ({ risk, host, message, fix }) =>
      `- **${inline(risk ?? host ?? 'cluster')}**: ${inline(message)}<br>${inline(fix)}`,
  );
}

/** A plan for a change request. */
export function planMarkdown(rawPlan: Plan, rawStatus: Status): string {
  const [plan, status] = plainData([rawPlan, rawStatus] as const);
  const { steps, findings } = plan;
  const verdicts = status.members.map((member) => [
    nameOf(member),
    member.verdict,
    roleOf(member),
    member.peerUrls.join(', '),
    member.detail,
  ]);
  const stepTables = phasesOf(steps).flatMap(({ title, first, steps: within }) => {
    const rows = within.map(({ host, summary, reason, voters }, i) => [
      String(first + i),
      host ?? 'cluster',
      summary,
      reason,
      voters ? `${voters.up} / ${voters.needed}` : '',
    ]);
    const heading = title === undefined ? [] : [`#### ${inline(title)}`, ''];
    return [...heading, ...table(['Step', 'Host', 'Action', 'Reason', 'Voters up / needed'], rows), ''];
  });
  const diffs = steps.flatMap((step, i) =>
    step.diffs.flatMap(({ path, patch }) => [
      `Step ${i + 1}, ${inline(`${path} on ${step.host}`)}:`,
      '',
      ...fenced(patch),
      '',
    ]),
  );
  return paragraphs(
    [`## Plan: ${inline(plan.playbook)}`],
    [inline(headline(status))],
    [inline(conclusion(plan, status))],
    section('Blockers', findingList(findings.filter(({ severity }) => severity === 'blocker'))),
    section('Risks', plan.risks.length > 0 ? findingList(findings.filter(({ risk }) => risk)) : ['None.']),
    section('Warnings', findingList(findings.filter(({ severity, risk }) => severity === 'warning' && !risk))),
    section('Verdicts', table(['Host', 'Verdict', 'Role', 'Peer URL', 'Detail'], verdicts)),
    section('Steps', stepTables.slice(0, -1)),
    section('File changes', diffs.slice(0, -1)),
  );
}
