import type { DesiredHost } from '../facts/desired.js';
import type { Advice, Answer, Disk, Facts, HostFacts, Member } from '../facts/facts.js';
import { isClosed } from '../facts/facts.js';
import { initialMembers } from '../facts/settings.js';
import { hostOf, hostPort, isSpecific, parseUrl, sameUrls } from '../facts/urls.js';
import { listed } from '../words.js';
import { hasAddress, type Relocation } from './address.js';
import { dataOf, isArmed } from './data.js';
import type { Membership } from './membership.js';
import { dataElsewhere, hiddenStorage, lostDirections, tracesOfData } from './unlocated.js';

export type Verdict =
  | 'temporary'
  | 'retired'
  | 'orphaned'
  | 'unlisted'
  | 'unreachable'
  | 'foreign'
  | 'joining'
  | 'stale'
  | 'new'
  | 'wiped'
  | 'moved'
  | 'stopped'
  | 'unresponsive'
  | 'healthy'
  | 'unknown';

export type Judgement = [verdict: Verdict, detail: string, fix?: string];

export interface Evidence {
  facts: Facts;
  membership: Membership;
  quorum: boolean;
  host: DesiredHost;
  machine: HostFacts;
  member?: Member;
  answer?: Answer;
  dead: boolean;
  ambiguous: boolean;
  foreign: boolean;
  relocation?: Relocation;
}

/** Nothing answers under the member's ID, and its peer port fails from every live member. */
export function isDead(facts: Facts, answers: Answer[], member: Member): boolean {
  if (answers.some((answer) => answer.memberId === member.id)) return false;
  const witnesses = facts.hosts.filter((host) => answers.some((answer) => answer.host === host.name));
  const ports = member.peerUrls.map((url) => hostPort(parseUrl(url)));
  const fails = (host: HostFacts): boolean => ports.every((port) => isClosed(host.reach[port]));
  return witnesses.length > 0 && witnesses.every(fails);
}

/** The verdict on an inventory host, in the order of the table in docs/safety.md. None if it has left for good. */
export function judgeHost(evidence: Evidence): Judgement | undefined {
  const { facts, membership, host, machine, member, dead, foreign } = evidence;
  const data = dataOf(facts, machine);
  const packageDefault = membership.packageDefaults.includes(host.name);

  if (evidence.ambiguous) return ['unknown', 'hosts and members do not match one to one'];
  if (member && host.retired) return ['retired', dead ? 'in retired_etcd, and dead' : 'in retired_etcd'];
  if (member && host.broken && dead) return ['retired', 'in broken_etcd, and dead'];
  if (!host.wanted) return judgeUnwanted(evidence);
  if (machine.unreachable) return ['unreachable', machine.unreachable.message];
  if (foreign) return ['foreign', `holds data of cluster ${data?.clusterId}`];
  if (machine.unrecognised) return ['unknown', machine.unrecognised];
  const doubt = evidence.answer?.host === host.name ? undefined : doubtOfData(evidence, data);
  if (doubt) return ['unknown', doubt.message, doubt.fix];

  if (!member) {
    if (!data) return ['new', ''];
    if (packageDefault) return ['stale', "holds a package's empty one-member cluster"];
    return membership.members.some((other) => other.id === data.memberId)
      ? ['unknown', `holds a copy of member ${data.memberId}`]
      : ['stale', `holds data of removed member ${data.memberId}`];
  }
  const noData = !data || packageDefault;
  if (!noData && data.memberId !== member.id)
    return ['unknown', `listed as member ${member.id}, but holds data of ${data.memberId}`];
  if (member.learner || member.name === '') return ['joining', member.name ? 'a learner' : 'added, but never started'];
  if (noData) {
    // With no member to give its list, none can witness a death either. Nothing is removed on such a list.
    return dead || !membership.listed
      ? ['wiped', 'listed as a member, but its data is gone']
      : ['unknown', 'has no data, but its member is not shown to be dead'];
  }
  return judgeOldDisk(evidence, member, data) ?? judgeVoter(evidence, member);
}

function doubtOfData({ machine, member, membership }: Evidence, data: Disk | undefined): Advice | undefined {
  const hidden = hiddenStorage(machine);
  if (hidden) return hidden;
  if (data) return member && dataElsewhere(machine, member.id);
  if (membership.members.length === 0) return lostDirections(machine) ?? tracesOfData(machine);
  return member && lostDirections(machine);
}

function judgeUnwanted(evidence: Evidence): Judgement | undefined {
  const { facts, membership, host, machine, member, answer, foreign, quorum } = evidence;
  if (member) {
    if (member.learner || !membership.listed) return ['retired', 'in broken_etcd'];
    if (answer && (answer.readable || !quorum)) return ['healthy', 'in broken_etcd, but it answers'];
    const fix = `To remove it all the same, list ${host.name} under [retired_etcd]. To keep it, put it back under [etcd].`;
    return ['unknown', 'in broken_etcd, but not dead', fix];
  }
  if (foreign) return ['foreign', `holds data of cluster ${dataOf(facts, machine)?.clusterId}, and is left alone`];
  if (!isArmed(machine)) return undefined;
  return dataOf(facts, machine) || isSetUpFor(machine, membership.members)
    ? ['retired', 'no longer a member, but its etcd is still enabled']
    : ['foreign', "has an etcd that is not shown to be this cluster's, and is left alone"];
}

/** For an etcd with no data to tell by: whether its config names one of these members. */
export function isSetUpFor({ etcd }: HostFacts, members: Member[]): boolean {
  const urls = initialMembers(etcd?.settings ?? {}).filter(({ url }) => isSpecific(hostOf(url)));
  return urls.some(({ url }) => members.some((member) => member.peerUrls.some((each) => sameUrls([each], [url]))));
}

/** A disk that was forced into a new cluster, or rolled back to the cluster's first day, needs nobody else's vote. */
function wouldServeAlone({ stored }: Disk, member: Member, members: Member[]): boolean {
  const otherVoters = (list: Member[]): Member[] => list.filter(({ id, learner }) => id !== member.id && !learner);
  if (!stored?.members.length || otherVoters(stored.members).length > 0) return false;
  // A promotion of its one learner may have been in its log, and not yet in its database, when it stopped.
  const others = otherVoters(members);
  return others.length > 1 || others.some(({ id }) => !stored.members.some((each) => each.id === id));
}

function judgeVoter({ facts, machine, answer, relocation, quorum }: Evidence, member: Member): Judgement {
  if (!machine.etcd || !relocation) return ['unknown', 'holds the data of this member, but no service that runs it'];
  if (Object.keys(relocation.changes).length > 0 || !sameUrls(relocation.peerUrls, member.peerUrls)) {
    // A member that has only changed its protocol is itself what listens at its old URL.
    const ports = relocation.peerUrls.map((url) => hostPort(parseUrl(url)));
    const left = member.peerUrls.filter(
      (url) => !ports.includes(hostPort(parseUrl(url))) && isSpecific(hostOf(url)) && !hasAddress(machine, hostOf(url)),
    );
    const twin = left.find((url) => facts.hosts.some((host) => host.reach[hostPort(parseUrl(url))] === 'open'));
    if (twin) return ['unknown', `has moved, but something still listens at ${twin}`];
    return ['moved', `belongs at ${relocation.peerUrls.join(', ')}`];
  }
  if (!machine.etcd.running) return ['stopped', 'etcd is not running'];
  if (!answer) return ['unresponsive', machine.etcd.silence?.message ?? 'etcd runs, but does not answer'];
  if (quorum && !answer.readable) return ['unresponsive', 'answers, but cannot reach the quorum'];
  return ['healthy', quorum ? '' : 'answers, but there is no quorum'];
}

/** Nothing, unless its database shows that it has had a history other than the cluster's. */
function judgeOldDisk({ facts, membership, machine }: Evidence, member: Member, data: Disk): Judgement | undefined {
  const evicted = membership.members.find(({ id }) => data.stored?.removed.includes(id));
  const detail = wouldServeAlone(data, member, membership.members)
    ? 'its data lists no other voter, so it would start as a second cluster'
    : evicted && `its data has member ${evicted.id} as removed, but the others list it: one side is an old disk`;
  if (!detail) return undefined;
  const others = facts.hosts.filter((other) => other !== machine && dataOf(facts, other)?.clusterId === membership.id);
  const instead =
    others.length > 0 ? ` To keep this host's instead, do that on ${listed(others.map(({ name }) => name))}.` : '';
  return [
    'unknown',
    detail,
    `To keep the cluster of the others: stop etcd on ${machine.name}, move its data away, and run quorate apply.${instead}`,
  ];
}
