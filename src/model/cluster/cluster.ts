import type { Desired, DesiredHost } from '../facts/desired.js';
import { isEtcdHost } from '../facts/desired.js';
import type { Alarm } from '../facts/facts.js';
import {
  type Answer,
  type Facts,
  type HostFacts,
  hostFacts,
  type Member,
  type MemberRecord,
  present,
} from '../facts/facts.js';
import { peerUrlsOf } from '../facts/settings.js';
import { sameUrls } from '../facts/urls.js';
import { compareVersions } from '../facts/version.js';
import { entryAt } from '../words.js';
import { type Relocation, relocation } from './address.js';
import { withRecords } from './controlled.js';
import { holdsOtherCluster } from './data.js';
import { intents } from './intents.js';
import { matchMembers } from './match.js';
import { findMembership, type Membership } from './membership.js';
import { withUneditable } from './uneditable.js';
import { isDead, judgeHost, type Verdict } from './verdict.js';

/** An inventory host, a member, or both. */
export interface Row {
  /** The inventory name, or else the member's. */
  name: string;
  /** What the inventory says of the host. */
  host?: DesiredHost;
  /** What was found on it. */
  machine?: HostFacts;
  member?: Member;
  answer?: Answer;
  relocation?: Relocation;
  record?: MemberRecord;
  verdict: Verdict;
  detail: string;
  /** What to do about the verdict, where the usual advice would be wrong. */
  fix?: string;
  /** Its host holds the data of another cluster, so nothing there is quorate's to touch. */
  foreign?: boolean;
  /** Counts towards quorum, if it votes. */
  up: boolean;
  dead: boolean;
  leader: boolean;
}

export type HostRow = Row & { host: DesiredHost; machine: HostFacts };
export type MemberRow = Row & { member: Member };

/** The inventory and the facts, read together. It is derived anew after each simulated step. */
export interface Cluster extends Membership {
  desired: Desired;
  facts: Facts;
  rows: Row[];
  quorum: boolean;
  /** Of the oldest member, which sets what the cluster can do. */
  version?: string;
}

export function interpret(desired: Desired, facts: Facts): Cluster {
  const membership = findMembership(desired, facts);
  const { members, answers } = membership;
  const quorum = answers.some((answer) => answer.readable);
  const leaderId = answers.find((answer) => answer.readable && answer.leaderId)?.leaderId;
  const state = (member?: Member, resting = false): Pick<Row, 'member' | 'answer' | 'up' | 'dead' | 'leader'> => {
    const answer = answers.find((each) => each.memberId === member?.id);
    const up = !resting && answer !== undefined && (answer.readable || !quorum || member?.learner === true);
    const dead = member !== undefined && membership.listed && isDead(facts, answers, member);
    return { member, answer, up, dead, leader: member !== undefined && member.id === leaderId };
  };

  const hosts = desired.hosts.filter(isEtcdHost);
  const matches = matchMembers(hosts, facts, membership);
  const claimed = [...matches.values()].flat();
  const rows = hosts.flatMap((host): Row[] => {
    const machine = hostFacts(facts, host.name);
    const matched = matches.get(host.name) ?? [];
    const own = state(matched[0], host.vars.etcd_maintenance);
    const others = members.filter((member) => member !== own.member);
    const ambiguous = matched.length > 1 || claimed.filter((member) => member === own.member).length > 1;
    const foreign = holdsOtherCluster(facts, machine, membership.id);
    // Its peer port is open, but what listens there is the other cluster's etcd.
    if (foreign && own.member && !own.answer && membership.listed)
      own.dead ||= sameUrls(peerUrlsOf(machine.etcd?.settings ?? {}), own.member.peerUrls);
    const move = own.member && machine.etcd && !foreign ? relocation(host, machine, own.member, others) : undefined;
    const evidence = { facts, membership, quorum, host, machine, ambiguous, foreign, relocation: move, ...own };
    const [verdict, detail = '', fix] = judgeHost(evidence) ?? [];
    return verdict ? [{ name: host.name, host, machine, relocation: move, verdict, detail, fix, foreign, ...own }] : [];
  });
  for (const member of members.filter((each) => !rows.some((row) => row.member === each))) {
    const own = state(member);
    const row = { name: member.name || member.id, ...own };
    const temporary = intents(membership, 'temporary-voter').find((intent) => member.peerUrls.includes(intent.peerUrl));
    if (temporary) rows.push({ ...row, verdict: 'temporary', detail: `a temporary voter on ${temporary.host}` });
    else if (claimed.includes(member)) rows.push({ ...row, verdict: 'unknown', detail: 'shares a host with a member' });
    else if (own.dead) rows.push({ ...row, verdict: 'orphaned', detail: 'dead, and not in the inventory' });
    else rows.push({ ...row, verdict: 'unlisted', detail: 'not in the inventory, and not shown to be dead' });
  }
  const installed = rows.map(
    (row) => row.member && row.machine && entryAt(row.machine.programs, row.machine.etcd?.binary),
  );
  const versions = [...answers.map((answer) => answer.version), ...(answers.length ? [] : installed)];
  const version = versions.filter((each) => typeof each === 'string').sort(compareVersions)[0];
  const judged = facts.controller ? withRecords(rows, members, facts.controller) : withUneditable(rows);
  return { ...membership, desired, facts, rows: judged, quorum, version };
}

export function hostRows(cluster: Cluster, ...verdicts: Verdict[]): HostRow[] {
  return cluster.rows.filter(
    (row): row is HostRow => row.host !== undefined && (verdicts.length === 0 || verdicts.includes(row.verdict)),
  );
}

export function rowOf(cluster: Cluster, host: string): HostRow {
  return present(
    hostRows(cluster).find((row) => row.name === host),
    `verdict of ${host}`,
  );
}

export function memberOn(cluster: Cluster, host: string): Member {
  return present(rowOf(cluster, host).member, `member of ${host}`);
}

/** Members on whose hosts quorate can work. */
export function managedRows(cluster: Cluster): (HostRow & MemberRow)[] {
  const without = ['wiped', 'unknown'];
  return hostRows(cluster).filter(
    (row): row is HostRow & MemberRow =>
      !!row.member && !!row.machine.etcd && !row.foreign && !without.includes(row.verdict),
  );
}

export function voters(cluster: Cluster): MemberRow[] {
  return cluster.rows.filter((row): row is MemberRow => row.member !== undefined && !row.member.learner);
}

export interface Tally {
  voters: number;
  up: number;
  needed: number;
  /** How many more voters may fail. Negative without quorum. */
  survives: number;
}

/** The quorum sum, as it would be with `without` down. */
export function tally(cluster: Cluster, without?: string): Tally {
  const total = cluster.members.filter((member) => !member.learner).length;
  const answering = voters(cluster).filter((row) => row.up && (without === undefined || row.host?.name !== without));
  const up = new Set(answering.map((row) => row.member.id)).size;
  const needed = Math.floor(total / 2) + 1;
  return { voters: total, up, needed, survives: up - needed };
}

export function databaseBytes(cluster: Cluster): number {
  return Math.max(0, ...cluster.rows.map((row) => row.answer?.dbBytes ?? 0));
}

/** Orders hosts for going down: members that are down cost nothing, and with the leader last, it changes once. */
export function byCost(cluster: Cluster): (a: string, b: string) => number {
  const cost = (host: string): number => {
    const { up, leader } = rowOf(cluster, host);
    return Number(up) + Number(leader);
  };
  return (a, b) => cost(a) - cost(b);
}

/** The alarms that stand, each once. Only a cluster with quorum tells them. */
export function alarmsOf(cluster: Cluster): Alarm[] {
  const all = cluster.answers.flatMap((answer) => answer.alarms);
  return [...new Map(all.map((each) => [`${each.memberId} ${each.alarm}`, each])).values()];
}

/** The hosts that are, were or are to be members: all of quorate's etcd groups, less those that run another cluster. */
export function ownHosts(cluster: Cluster): DesiredHost[] {
  const others = hostRows(cluster).flatMap((row) => (row.verdict === 'foreign' && !row.member ? [row.host] : []));
  return cluster.desired.hosts.filter((host) => isEtcdHost(host) && !others.includes(host));
}
