import type { Diagnosis, DoctorFinding } from '../../index.js';
import { count } from '../../model/words.js';
import { colours } from './colours.js';
import { plainData } from './plain.js';
import { paragraphs } from './status-text.js';
import { wrap, wrapFix } from './wrap.js';

const LABELS = { critical: colours.red('Critical'), warning: colours.yellow('Warning'), info: colours.dim('Info') };

export function doctorText(raw: Diagnosis): string {
  const { findings, clusterId, measured, window } = plainData(raw);
  const watched = `${count(measured.length, 'member')} measured over ${window} s`;
  const headline = colours.bold(clusterId ? `Cluster ${clusterId} · ${watched}` : watched);
  const sound = findings.every(({ severity }) => severity === 'info') ? ['Nothing needs mending.'] : [];
  return paragraphs([headline], ...groupsOf(findings).map(groupLines), sound);
}

/** Findings that differ only in their host and figures are told once, as each member has the same full database. */
function groupsOf(findings: DoctorFinding[]): DoctorFinding[][] {
  const groups = new Map<string, DoctorFinding[]>();
  for (const finding of findings) {
    const key = JSON.stringify([finding.severity, finding.code, finding.message, finding.fix]);
    groups.set(key, [...(groups.get(key) ?? []), finding]);
  }
  return [...groups.values()];
}

function groupLines(group: DoctorFinding[]): string[] {
  const [first] = group;
  if (!first) return [];
  const hosts = group.flatMap(({ host }) => host ?? []).join(', ');
  const differ = group.some(({ evidence }) => evidence !== first.evidence);
  const figures = differ
    ? group.map(({ host, evidence }) => (host ? `${host}: ${evidence}` : evidence))
    : [first.evidence];
  return [
    ...wrap(`${hosts && `${hosts}: `}${first.message}`, `${LABELS[first.severity]} ${first.code}: `),
    ...figures.flatMap((line) => wrap(line, '    ', '      ')),
    ...wrapFix(first.fix),
  ];
}
