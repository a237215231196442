// `status` in Prometheus's text format. A released metric keeps its name, labels and meaning.

import type { Look } from '../../index.js';
import { unique } from '../../model/words.js';
import type { MemberStatus, Status } from '../../planner/status.js';
import { plain } from './plain.js';
import { nameOf, roleOf } from './status-text.js';

export interface Report extends Pick<Look, 'status' | 'consistency'> {
  /** The inventory group that was asked for, if one was. */
  cluster?: string;
}

type Labels = Record<string, string | null | undefined>;
/** What is not known has no sample, as 0 would be a claim. */
type Value = number | boolean | null | undefined;
type Series = [labels: Labels, value: Value];

interface Gauge {
  name: string;
  help: string;
  series(report: Report): Series[];
}

const NEEDS_ATTENTION = 'quorate_needs_attention';
const ALARMS = ['NOSPACE', 'CORRUPT'];

function ofCluster(name: string, help: string, value: (status: Status) => Value): Gauge {
  return { name, help, series: ({ status }) => [[{}, value(status)]] };
}

function ofMember(name: string, help: string, value: (member: MemberStatus) => Value): Gauge {
  return { name, help, series: ({ status }) => status.members.map((member) => [labelsOf(member), value(member)]) };
}

function labelsOf(member: MemberStatus): Labels {
  return { member: nameOf(member), member_id: member.id };
}

function epochSeconds(time: string | null): Value {
  return time === null ? undefined : Math.floor(Date.parse(time) / 1000);
}

export const GAUGES: Gauge[] = [
  ofCluster('quorate_status_timestamp_seconds', 'When quorate looked at the cluster.', ({ time }) =>
    epochSeconds(time),
  ),
  ofCluster(NEEDS_ATTENTION, '1 if status exits 2, the comparison of hashes aside.', (s) => s.needsAttention),
  ofCluster('quorate_quorum', '1 if the cluster was shown to have quorum.', (s) => s.quorum),
  ofCluster(
    'quorate_quorum_known',
    '0 if failed handshakes or logins hide whether there is quorum.',
    (s) => s.quorumKnown,
  ),
  ofCluster('quorate_voters', 'The voters in the member list.', (s) => s.voters),
  ofCluster('quorate_voters_up', 'The voters that serve.', (s) => s.votersUp),
  ofCluster('quorate_survivable_failures', 'How many more voters can fail before quorum is lost.', (s) => s.survives),
  ofCluster('quorate_unfinished_work', '1 if an apply is under way, or has left work unfinished.', (s) => s.unfinished),
  {
    name: 'quorate_alarm',
    help: '1 if this alarm was seen to stand.',
    series: ({ status }) =>
      unique([...ALARMS, ...status.alarms]).map((alarm) => [{ alarm }, status.alarms.includes(alarm)]),
  },
  {
    name: 'quorate_hashes_agree',
    help: "With --deep: 1 if the voters' key-value hashes agree.",
    series: ({ consistency }) => [[{}, consistency?.agree]],
  },
  {
    name: 'quorate_findings',
    help: 'The findings that have this code.',
    series: ({ status: { findings } }) =>
      unique(findings.map(({ code }) => code)).map((code) => [
        { code },
        findings.filter((each) => each.code === code).length,
      ]),
  },
  {
    name: 'quorate_ca_expiry_timestamp_seconds',
    help: 'When the CA expires. Of namesakes, the first to do so.',
    series: ({ status: { authorities } }) =>
      unique(authorities.map(({ commonName }) => commonName)).map((name) => {
        const ends = authorities.filter(({ commonName }) => commonName === name).map(({ expiry }) => expiry);
        return [{ ca: name }, epochSeconds(ends.sort()[0] ?? null)];
      }),
  },
  {
    name: 'quorate_member_info',
    help: 'Always 1. Its labels give the verdict, role and version.',
    series: ({ status }) =>
      status.members.map((member) => {
        const role = member.peerUrls.length > 0 ? roleOf(member) : undefined;
        return [{ ...labelsOf(member), verdict: member.verdict, role, version: member.version }, 1];
      }),
  },
  ofMember('quorate_member_up', '1 if the member serves. A host that is no member has no sample.', (m) =>
    m.peerUrls.length > 0 ? m.up : undefined,
  ),
  ofMember(
    'quorate_member_database_bytes',
    'The size of its database, which counts against the quota.',
    (m) => m.dbBytes,
  ),
  ofMember('quorate_member_database_in_use_bytes', 'The part that defragmenting would keep.', (m) => m.dbBytesInUse),
  ofMember('quorate_member_quota_bytes', 'The size of database at which etcd refuses writes.', (m) => m.quotaBytes),
  ofMember('quorate_member_lag_entries', 'The committed raft entries that it had yet to apply.', (m) => m.lag),
  ofMember('quorate_member_stall_seconds', 'For how long it held up its answers, most of the time.', (m) =>
    m.stallMs === null ? undefined : m.stallMs / 1000,
  ),
  ofMember('quorate_member_certificate_expiry_timestamp_seconds', 'When the first of its certificates expires.', (m) =>
    epochSeconds(m.certificateExpiry),
  ),
];

/**
 * Each metric stands once, with the samples of every cluster under it, as the format demands. A cluster in `failed`
 * could not be looked at, and needs attention for that.
 */
export function prometheusText(reports: Report[], failed: string[] = []): string {
  const lines = GAUGES.flatMap(({ name, help, series }) => {
    const samples = reports.flatMap((report) =>
      series(report).flatMap(([labels, value]) => {
        if (value === null || value === undefined) return [];
        const all = { cluster: report.cluster, cluster_id: report.status.clusterId, ...labels };
        return [`${name}${labelText(all)} ${Number(value)}`];
      }),
    );
    if (name === NEEDS_ATTENTION) samples.push(...failed.map((cluster) => `${name}${labelText({ cluster })} 1`));
    return samples.length > 0 ? [`# HELP ${name} ${help}`, `# TYPE ${name} gauge`, ...samples] : [];
  });
  return `${lines.join('\n')}\n`;
}

function labelText(labels: Labels): string {
  const escaped = (text: string): string => plain(text).replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  const pairs = Object.entries(labels).flatMap(([name, value]) => (value ? [`${name}="${escaped(value)}"`] : []));
  return pairs.length > 0 ? `{${pairs.join(',')}}` : '';
}
