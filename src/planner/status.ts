import { alarmFindings } from '../model/checks/alarms.js';
import { certificateFindings } from '../model/checks/certificates.js';
import { expiryFindings } from '../model/checks/expiry.js';
import { damagedConfigs } from '../model/checks/files.js';
import {
  clientsWithinReach,
  forceFlagFindings,
  leftAlone,
  leftUnwell,
  quorumFindings,
} from '../model/checks/health.js';
import { isAnonymous, isLoginRefused, mayAdminister } from '../model/checks/login.js';
import { nextRunFindings } from '../model/checks/next-run.js';
import { mixedVersions, unfinishedDowngrade } from '../model/checks/release-path.js';
import { QUOTA_CRITICAL, quotaFindings, quotaIn, quotaUse, slowMembers } from '../model/checks/strain.js';
import { isQuorumKnown } from '../model/checks/unasked.js';
import { damagedFiles, damagedNotes, verdictsThatStop } from '../model/checks/verdicts.js';
import { alarmsOf, type Cluster, hostRows, type Row, tally } from '../model/cluster/cluster.js';
import { isPending } from '../model/cluster/data.js';
import { lagOf, type Paces } from '../model/cluster/pace.js';
import { uneditableRows } from '../model/cluster/uneditable.js';
import type { Verdict } from '../model/cluster/verdict.js';
import type { DamagedNote, Intent } from '../model/facts/intent.js';
import { clusterNamedBy, intentPath } from '../model/facts/intent.js';
import { asWarning, type Finding, warning } from '../model/plan.js';
import type { Daemon } from '../model/tls/daemons.js';
import { daemonName, daemons, leafAt, memberDaemon } from '../model/tls/daemons.js';
import { casInUse, issuers, keyHolders } from '../model/tls/trust.js';
import { listed, unique } from '../model/words.js';
import type { Work } from '../procedures/standing.js';
import { findingOn, workOn } from '../procedures/standing.js';
import { forgottenTemporaryVoters } from '../procedures/temporary-voter/index.js';

export interface MemberStatus {
  host: string | null;
  name: string | null;
  id: string | null;
  verdict: Verdict;
  leader: boolean;
  learner: boolean;
  detail: string;
  /** Only for a host that was not looked at: `network`, `host-key`, `login`, `sudo` or `maintenance`. */
  unreachable?: string;
  up: boolean;
  peerUrls: string[];
  version: string | null;
  dbBytes: number | null;
  /** The part of the database that defragmenting would keep. */
  dbBytesInUse: number | null;
  /** Null if the quota is off, or the member's settings could not be read. */
  quotaBytes: number | null;
  /** The raft entries that the cluster had committed, and it had yet to apply. */
  lag: number | null;
  /** For how long it held up its answers. Null where it was asked only once. */
  stallMs: number | null;
  alarms: string[];
  certificateExpiry: string | null;
}

export interface IntentStatus {
  kind: Intent['kind'] | DamagedNote['kind'];
  /** The hosts that hold it, at `path`. */
  hosts: string[];
  path: string;
  standing: Work['standing'] | 'damaged';
  clusterId: string | null;
  operator: string | null;
  time: string | null;
}

/** The JSON of `quorate status`. Fields may be added, and none removed. */
export interface Status {
  /** When the hosts were looked at. */
  time: string;
  clusterId: string | null;
  quorum: boolean;
  /** False if a failed handshake or login hides so many voters that they may have quorum, though `quorum` is false. */
  quorumKnown: boolean;
  version: string | null;
  voters: number;
  votersUp: number;
  survives: number;
  members: MemberStatus[];
  authorities: { commonName: string; expiry: string; keys: { host: string | null; path: string }[] }[];
  /** The kinds of alarm that stand, even for a member that has left. */
  alarms: string[];
  /** Every intent on the hosts, whether or not it is acted on. */
  intents: IntentStatus[];
  /** Work has been begun and not ended, by a run that is under way or by one that has stopped. */
  unfinished: boolean;
  findings: Finding[];
  /** There is no quorum, a verdict other than `healthy` or `new`, a fault in TLS files, an alarm or no sight of alarms, a database at its quota, or unfinished work. */
  needsAttention: boolean;
}

/** `paces` are what watching the members has shown, if they were watched. */
export function statusOf(cluster: Cluster, paces: Paces = new Map()): Status {
  const { facts } = cluster;
  const { voters, up, survives } = tally(cluster);
  const authorities = casInUse(cluster).map((ca) => {
    const keys = facts.caKeys.filter((key) => key.ca === ca.fingerprint).map(({ host, path }) => ({ host, path }));
    return { commonName: ca.commonName, expiry: ca.notAfter, keys };
  });
  const tlsFaults = certificateFindings(cluster);
  const findings = [
    ...verdictsThatStop(cluster),
    ...tlsFaults,
    ...quorumFindings(cluster),
    ...(isLoginRefused(cluster) && !isAnonymous(cluster) ? mayAdminister(cluster) : []),
    ...alarmFindings(cluster),
    ...quotaFindings(cluster),
    ...forceFlagFindings(cluster),
    ...damagedConfigs(cluster),
    ...leftUnwell(cluster),
    ...slowMembers(cluster, paces),
    ...leftAlone(cluster),
    ...forgottenTemporaryVoters(cluster),
    ...damagedNotes(cluster),
    ...unfinishedDowngrade(cluster),
    ...mixedVersions(cluster),
    ...workOn(cluster).map((work) => findingOn(cluster, work)),
    ...clientsWithinReach(cluster, () => false),
    ...advice(cluster),
    ...nextRunFindings(cluster),
  ];
  const notes = intentsOf(cluster);
  const unfinished =
    notes.some(({ standing }) => standing !== 'foreign') ||
    owedRestarts(cluster).length > 0 ||
    unfinishedDowngrade(cluster).length > 0 ||
    facts.controller?.unfinished !== undefined;
  // Another cluster on a host that has left is named, but is nothing to mend.
  const unwell =
    tlsFaults.length > 0 ||
    damagedConfigs(cluster).length > 0 ||
    cluster.rows.some((row) => quotaUse(cluster, row) >= QUOTA_CRITICAL) ||
    cluster.rows.some(
      ({ verdict, host }) => verdict !== 'healthy' && verdict !== 'new' && (verdict !== 'foreign' || host?.wanted),
    );
  return {
    time: facts.now,
    clusterId: cluster.id ?? null,
    quorum: cluster.quorum,
    quorumKnown: isQuorumKnown(cluster),
    version: cluster.version ?? null,
    voters,
    votersUp: up,
    survives: cluster.quorum ? Math.max(0, survives) : 0,
    members: cluster.rows.map((row) => memberStatus(cluster, row, paces)),
    authorities,
    alarms: unique(alarmsOf(cluster).map(({ alarm }) => alarm)),
    intents: notes,
    unfinished,
    findings: [...new Map(findings.map((each) => [`${each.host} ${each.message}`, asWarning(each)])).values()],
    needsAttention: !cluster.quorum || unwell || unfinished || alarmsOf(cluster).length > 0 || isAnonymous(cluster),
  };
}

function intentsOf(cluster: Cluster): IntentStatus[] {
  const whole = workOn(cluster).map(({ intent, holders, standing }): IntentStatus => {
    const { kind, operator = null, time = null } = intent;
    return {
      kind,
      hosts: holders,
      path: intentPath(intent),
      standing,
      clusterId: clusterNamedBy(intent) ?? null,
      operator,
      time,
    };
  });
  const damaged = damagedFiles(cluster).map(({ kind, host, path }): IntentStatus => {
    return { kind, hosts: [host], path, standing: 'damaged', clusterId: null, operator: null, time: null };
  });
  return [...whole, ...damaged];
}

function owedRestarts(cluster: Cluster): Daemon[] {
  return daemons(cluster).filter(({ machine, service }) => machine.owed[service]);
}

function memberStatus(cluster: Cluster, row: Row, paces: Paces): MemberStatus {
  const { rows, facts } = cluster;
  const { host, machine, member, answer, verdict, detail, leader, up, record } = row;
  const quota = member && quotaIn(cluster, row);
  const alarms = rows.flatMap((each) => each.answer?.alarms ?? []).filter((alarm) => alarm.memberId === member?.id);
  const leaves =
    machine && member ? memberDaemon(machine).leaves.map((leaf) => leafAt(facts, machine, leaf.cert)?.notAfter) : [];
  return {
    host: host?.name ?? null,
    name: member?.name || record?.name || null,
    id: member && !isPending(member.id) ? member.id : null,
    verdict,
    leader,
    learner: member?.learner ?? false,
    detail,
    unreachable: machine?.unreachable?.kind,
    up,
    peerUrls: member?.peerUrls ?? [],
    version: answer?.version ?? null,
    dbBytes: answer?.dbBytes ?? null,
    dbBytesInUse: answer?.dbBytesInUse ?? null,
    quotaBytes: quota && Number.isFinite(quota) ? quota : null,
    lag: lagOf(cluster, row, paces) ?? null,
    stallMs: (answer && paces.get(answer.memberId))?.stallMs ?? null,
    alarms: unique(alarms.map(({ alarm }) => alarm)),
    certificateExpiry: unique(leaves).sort()[0] ?? null,
  };
}

function advice(cluster: Cluster): Finding[] {
  const { facts } = cluster;
  const findings: Finding[] = [];
  for (const note of unique([facts.controller?.silence, facts.controller?.unfinished]))
    findings.push(warning('controller-notice', null, note.message, note.fix));
  const holders = keyHolders(cluster);
  // Where quorate signs no certificate itself, it has no use for the key.
  const issues = uneditableRows(cluster.rows).length === 0 && !cluster.desired.vars.etcd_sign_command;
  if (issues && issuers(cluster).length > 0 && holders.length === 0) {
    findings.push(
      warning(
        'ca-key-missing',
        null,
        'The CA key is on no host that could be reached',
        'If you have it, set etcd_ca_key_file. If the CA signs elsewhere, set etcd_sign_command. Without either, a new certificate takes a new CA.',
      ),
    );
  } else if (issues && holders.length === 1 && holders[0]) {
    findings.push(
      warning(
        'ca-key-single',
        holders[0],
        'It is the only host with the CA key',
        'Keep a copy somewhere safe; etcd_ca_key_file can name it.',
      ),
    );
  }
  findings.push(...expiryFindings(cluster));
  // A trusted CA file that something else has changed has a finding of its own.
  const owed = owedRestarts(cluster)
    .filter(({ client, machine }) => client || !machine.etcd?.staleTrust)
    .map(daemonName);
  const repairable = hostRows(cluster, 'stopped', 'moved', 'wiped', 'stale', 'joining', 'retired').length > 0;
  if (owed.length > 0) {
    const message = `An earlier run changed the files of ${listed(owed)}, and did not get to the restart`;
    findings.push(warning('restart-owed', null, message, 'Finish it: quorate apply'));
  } else if (repairable || cluster.rows.some((row) => row.verdict === 'orphaned')) {
    findings.push(
      warning(
        'inventory-differs',
        null,
        'The cluster does not match the inventory',
        'See what would mend it: quorate plan',
      ),
    );
  }
  return findings;
}
