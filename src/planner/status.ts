import { clientsWithinReach, leftUnwell, noAlarms, quorumHeld } from '../model/checks/health.js';
import { verdictsThatStop } from '../model/checks/verdicts.js';
import { type Cluster, hostRows, type Row, tally } from '../model/cluster/cluster.js';
import { isPending } from '../model/cluster/membership.js';
import type { Verdict } from '../model/cluster/verdict.js';
import { intents } from '../model/facts/intent.js';
import { type Finding, warning } from '../model/plan.js';
import { leafAt, memberParty, parties, partyName } from '../model/tls/parties.js';
import { caChange, daysLeft, issuers, keyHolders } from '../model/tls/trust.js';
import { listed, unique } from '../model/words.js';

export interface MemberStatus {
  host: string | null;
  name: string | null;
  id: string | null;
  verdict: Verdict;
  leader: boolean;
  learner: boolean;
  detail: string;
  up: boolean;
  peerUrls: string[];
  version: string | null;
  dbBytes: number | null;
  /** Raft entries behind the most advanced member. Members are asked one by one, so a few mean nothing. */
  lag: number | null;
  alarms: string[];
  certificateExpiry: string | null;
}

/** The JSON of `quorate status`. Fields may be added, and none removed. */
export interface Status {
  clusterId: string | null;
  quorum: boolean;
  version: string | null;
  voters: number;
  votersUp: number;
  survives: number;
  members: MemberStatus[];
  authorities: { commonName: string; expiry: string; keys: { host: string | null; path: string }[] }[];
  findings: Finding[];
}

const SOON_DAYS = 30;

export function statusOf(cluster: Cluster): Status {
  const { facts } = cluster;
  const { voters, up, survives } = tally(cluster);
  const authorities = issuers(cluster).flatMap((fingerprint) => {
    const ca = facts.certificates[fingerprint];
    const keys = facts.caKeys.filter((key) => key.ca === fingerprint).map(({ host, path }) => ({ host, path }));
    return ca ? [{ commonName: ca.commonName, expiry: ca.notAfter, keys }] : [];
  });
  const findings = [
    ...verdictsThatStop(cluster),
    ...quorumHeld(cluster),
    ...noAlarms(cluster),
    ...leftUnwell(cluster),
    ...clientsWithinReach(cluster, () => false),
    ...advice(cluster),
  ];
  return {
    clusterId: cluster.id ?? null,
    quorum: cluster.quorum,
    version: cluster.version ?? null,
    voters,
    votersUp: up,
    survives: cluster.quorum ? Math.max(0, survives) : 0,
    members: cluster.rows.map((row) => memberStatus(cluster, row)),
    authorities,
    findings: [
      ...new Map(
        findings.map((finding) => [`${finding.host} ${finding.message}`, { ...finding, severity: 'warning' as const }]),
      ).values(),
    ],
  };
}

function memberStatus(
  { rows, facts }: Cluster,
  { host, site, member, answer, verdict, detail, leader, up, record }: Row,
): MemberStatus {
  const newest = Math.max(...rows.map((row) => row.answer?.raftIndex ?? 0));
  const alarms = rows.flatMap((row) => row.answer?.alarms ?? []).filter((alarm) => alarm.memberId === member?.id);
  const leaves = site && member ? memberParty(site).leaves.map((leaf) => leafAt(facts, site, leaf.cert)?.notAfter) : [];
  return {
    host: host?.name ?? null,
    name: member?.name || record?.name || null,
    id: member && !isPending(member.id) ? member.id : null,
    verdict,
    leader,
    learner: member?.learner ?? false,
    detail,
    up,
    peerUrls: member?.peerUrls ?? [],
    version: answer?.version ?? null,
    dbBytes: answer?.dbBytes ?? null,
    lag: answer ? newest - answer.raftIndex : null,
    alarms: unique(alarms.map(({ alarm }) => alarm)),
    certificateExpiry: unique(leaves).sort()[0] ?? null,
  };
}

function advice(cluster: Cluster): Finding[] {
  const { facts } = cluster;
  const findings: Finding[] = [];
  for (const note of unique([facts.controller?.silence, facts.controller?.unfinished]))
    findings.push(warning(null, note.message, note.fix));
  const holders = keyHolders(cluster);
  if (issuers(cluster).length > 0 && holders.length === 0) {
    findings.push(
      warning(
        null,
        'The CA key is on no host that could be reached',
        'If you have it, set etcd_ca_key_file. Without it, a new certificate takes a new CA.',
      ),
    );
  } else if (holders.length === 1 && holders[0]) {
    findings.push(
      warning(
        holders[0],
        'It is the only host with the CA key',
        'Keep a copy somewhere safe; etcd_ca_key_file can name it.',
      ),
    );
  }
  const due = parties(cluster).filter(({ site, leaves }) =>
    leaves.map((leaf) => leafAt(facts, site, leaf.cert)).some((leaf) => leaf && daysLeft(facts, leaf) < SOON_DAYS),
  );
  if (due.length > 0) {
    findings.push(
      warning(
        null,
        `Certificates of ${listed(due.map(partyName))} have expired, or will within ${SOON_DAYS} days`,
        'Renew them: quorate apply',
      ),
    );
  }
  const begun =
    caChange(cluster) ||
    intents(facts, 'temporary-voter').length > 0 ||
    facts.hosts.some((site) => Object.keys(site.owed).length > 0);
  const repairable = hostRows(cluster, 'stopped', 'moved', 'wiped', 'stale', 'joining', 'retired').length > 0;
  if (begun) findings.push(warning(null, 'An earlier run is not finished', 'Finish it: quorate apply'));
  else if (repairable || cluster.rows.some((row) => row.verdict === 'orphaned')) {
    findings.push(warning(null, 'The cluster does not match the inventory', 'See what would mend it: quorate plan'));
  }
  return findings;
}
