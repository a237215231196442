import type { Consistency } from '../../discovery/hashes.js';
import { consistencyText } from '../../discovery/hashes.js';
import type { Finding } from '../../model/plan.js';
import { count, listed, size } from '../../model/words.js';
import type { MemberStatus, Status } from '../../planner/status.js';
import { colours } from './colours.js';
import { columns } from './columns.js';
import { plain, plainData } from './plain.js';

export function headline({ clusterId, version, quorum, quorumKnown, voters, votersUp, survives }: Status): string {
  if (!clusterId) return 'No cluster found';
  const lacking = quorumKnown ? 'NO QUORUM' : 'QUORUM NOT KNOWN';
  const margin = quorum ? `survives ${count(survives, 'more failure')}` : lacking;
  const parts = [
    `Cluster ${clusterId}`,
    version && `etcd ${version}`,
    `${votersUp} of ${count(voters, 'voter')} ${quorumKnown ? 'up' : 'answered'}`,
    margin,
  ];
  return plain(parts.filter(Boolean).join(' · '));
}

/** In words, as people misread etcdctl's column of `false`. */
export function roleOf({ peerUrls, leader, learner }: MemberStatus): string {
  if (peerUrls.length === 0) return '-';
  if (leader) return 'leader';
  return learner ? 'learner' : 'voter';
}

export function nameOf({ host, name, id }: MemberStatus): string {
  return host ?? `(${name ?? id})`;
}

export function verdictCell({ verdict }: MemberStatus): string {
  if (verdict === 'healthy') return colours.green(verdict);
  return verdict === 'new' ? verdict : colours.yellow(verdict);
}

export function table(header: string[], rows: string[][]): string[] {
  return columns([header, ...rows]).map((line, i) => `  ${i === 0 ? colours.dim(line) : line}`);
}

/** Only quorate's own lines begin at the margin, whatever a host has put in a name. */
function hanging(text: string): string {
  return text.replace(/\n(?! )/g, '\n    ');
}

export function findingLines(findings: Finding[]): string[] {
  return findings.flatMap(({ severity, risk, host, message, fix }) => {
    const label = severity === 'blocker' ? colours.red('Blocker') : colours.yellow(risk ? `Risk ${risk}` : 'Warning');
    const named = [`${host}:`, `${host} `, `Voter ${host} `].some((start) => message.startsWith(start));
    const about = host && !named ? `${host}: ` : '';
    return [`${label}: ${about}${message}`, `  → ${fix}`].map(hanging);
  });
}

export function paragraphs(...blocks: string[][]): string {
  return `${blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;
}

export function statusText(raw: Status, consistency?: Consistency): string {
  const status = plainData(raw);
  const rows = status.members.map((member) => [
    nameOf(member),
    verdictCell(member),
    roleOf(member),
    member.id ?? '-',
    member.peerUrls.join() || '-',
    member.version ?? '-',
    member.dbBytes === null ? '-' : size(member.dbBytes),
    String(member.lag ?? '-'),
    member.certificateExpiry?.slice(0, 10) ?? '-',
    [
      ...member.alarms.map((alarm) => colours.red(`alarm ${alarm}`)),
      member.verdict === 'unreachable' ? 'no SSH' : member.detail,
    ]
      .filter(Boolean)
      .join('; '),
  ]);
  const authorities = status.authorities.map(({ commonName, expiry, keys }) => {
    const places = keys.map(({ host, path }) => `${host ?? 'this machine'}:${path}`);
    return `CA ${commonName} · expires ${expiry.slice(0, 10)} · key ${places.length > 0 ? `at ${listed(places)}` : 'not found'}`;
  });
  const header = ['HOST', 'VERDICT', 'ROLE', 'ID', 'PEER URL', 'VERSION', 'DB', 'LAG', 'CERT EXPIRES', ''];
  const notes = [...authorities.map(hanging), ...(consistency ? [plain(consistencyText(consistency))] : [])];
  return paragraphs([colours.bold(headline(status))], table(header, rows), notes, findingLines(status.findings));
}
