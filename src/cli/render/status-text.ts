import type { Consistency } from '../../discovery/hashes.js';
import { consistencyText } from '../../discovery/hashes.js';
import { percentOfQuota, QUOTA_WARNING } from '../../model/checks/strain.js';
import type { Finding } from '../../model/plan.js';
import { count, listed, size } from '../../model/words.js';
import type { MemberStatus, Status } from '../../planner/status.js';
import { colours } from './colours.js';
import { plain, plainData } from './plain.js';
import { table } from './table.js';
import { fill, pageWidth, wrap, wrapFix } from './wrap.js';

const SEPARATOR = ' · ';

export function headline({ clusterId, version, quorum, quorumKnown, voters, votersUp, survives }: Status): string {
  if (!clusterId) return 'No cluster found';
  const lacking = quorumKnown ? 'NO QUORUM' : 'QUORUM NOT KNOWN';
  const margin = quorum ? `survives ${count(survives, 'failure')}` : lacking;
  const parts = [
    `Cluster ${clusterId}`,
    version && `etcd ${version}`,
    `${votersUp} of ${count(voters, 'voter')} ${quorumKnown ? 'up' : 'answered'}`,
    margin,
  ];
  return plain(parts.filter(Boolean).join(SEPARATOR));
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

const WHY_UNREACHABLE: Record<string, string> = {
  'host-key': 'host key refused',
  login: 'login refused',
  sudo: 'no root shell',
  maintenance: 'in maintenance',
};

/** The whole message about an unreachable host stands among the findings. */
export function detailOf({ verdict, detail, unreachable = 'network' }: MemberStatus): string {
  return verdict === 'unreachable' ? (WHY_UNREACHABLE[unreachable] ?? 'no SSH') : detail;
}

export function verdictCell({ verdict }: MemberStatus): string {
  if (verdict === 'healthy') return colours.green(verdict);
  return verdict === 'new' ? verdict : colours.yellow(verdict);
}

/** The headline as it is printed, broken between its parts if it must be. */
export function headlines(status: Status): string[] {
  return fill(headline(status).split(SEPARATOR), pageWidth(), SEPARATOR).map((line) => colours.bold(line));
}

export function findingLines(findings: Finding[], { logs = false } = {}): string[] {
  return findings.flatMap(({ severity, risk, host, message, fix, log }) => {
    const label = severity === 'blocker' ? colours.red('Blocker') : colours.yellow(risk ? `Risk ${risk}` : 'Warning');
    const named = [`${host}:`, `${host} `, `Voter ${host} `].some((start) => message.startsWith(start));
    const about = host && !named ? `${host}: ` : '';
    return [...wrap(about + message, `${label}: `), ...wrapFix(fix), ...logLines(log, logs)];
  });
}

/** A log's lines are never broken, so that they can be searched for. */
function logLines(log: string | undefined, shown: boolean): string[] {
  if (!log) return [];
  return shown ? ['  Its log ends:', ...log.split('\n').map((line) => `    ${line}`)] : ['    Add -v to see its log.'];
}

function quotaCell({ dbBytes, quotaBytes }: MemberStatus): string {
  if (dbBytes === null || !quotaBytes) return '-';
  const share = dbBytes / quotaBytes;
  const text = `${percentOfQuota(share)} of ${size(quotaBytes)}`;
  return share >= QUOTA_WARNING ? colours.yellow(text) : text;
}

export function paragraphs(...blocks: string[][]): string {
  return `${blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;
}

export function statusText(raw: Status, consistency?: Consistency, { logs = false } = {}): string {
  const status = plainData(raw);
  const health = status.members.map((member) => ({
    cells: [
      nameOf(member),
      verdictCell(member),
      roleOf(member),
      member.version ?? '-',
      member.dbBytes === null ? '-' : size(member.dbBytes),
      quotaCell(member),
      String(member.lag ?? '-'),
    ],
    note: [...member.alarms.map((alarm) => colours.red(`alarm ${alarm}`)), detailOf(member)].filter(Boolean).join('; '),
  }));
  const identities = status.members
    .filter(({ id, peerUrls }) => id !== null || peerUrls.length > 0)
    .map((member) => ({
      cells: [
        nameOf(member),
        member.id ?? '-',
        member.peerUrls.join(', ') || '-',
        member.certificateExpiry?.slice(0, 10) ?? '-',
      ],
    }));
  const authorities = status.authorities.map(({ commonName, expiry, keys }) => {
    const places = keys.map(({ host, path }) => `${host ?? 'this machine'}:${path}`);
    return `CA ${commonName} · expires ${expiry.slice(0, 10)} · key ${places.length > 0 ? `at ${listed(places)}` : 'not found'}`;
  });
  const notes = [...authorities, ...(consistency ? [plain(consistencyText(consistency))] : [])];
  return paragraphs(
    headlines(status),
    table(['HOST', 'VERDICT', 'ROLE', 'VERSION', 'DB', 'QUOTA USED', 'LAG'], health),
    identities.length > 0 ? table(['HOST', 'ID', 'PEER URL', 'CERT EXPIRES'], identities) : [],
    notes.flatMap((note) => wrap(note)),
    findingLines(status.findings, { logs }),
  );
}
