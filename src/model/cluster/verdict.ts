import type { DesiredHost } from '../facts/desired.js';
import type { Answer, Facts, HostFacts, Member } from '../facts/facts.js';
import { hostOf, hostPort, parseUrl, sameUrls } from '../facts/urls.js';
import { hasAddress, type Relocation } from './address.js';
import { dataOf, isPackageDefault } from './membership.js';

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

export type Judgement = [verdict: Verdict, detail: string];

export interface Evidence {
  facts: Facts;
  clusterId?: string;
  members: Member[];
  quorum: boolean;
  host: DesiredHost;
  site: HostFacts;
  member?: Member;
  answer?: Answer;
  dead: boolean;
  ambiguous: boolean;
  relocation?: Relocation;
}

/** Nothing answers under the member's ID, and its peer port fails from every live member. */
export function isDead(facts: Facts, clusterId: string | undefined, member: Member): boolean {
  const answers = facts.answers.filter((answer) => answer.clusterId === clusterId);
  if (answers.some((answer) => answer.memberId === member.id)) return false;
  const witnesses = facts.hosts.filter((host) => answers.some((answer) => answer.host === host.name));
  const ports = member.peerUrls.map((url) => hostPort(parseUrl(url)));
  const fails = (host: HostFacts): boolean => ports.every((port) => /refused|blocked/.test(host.reach[port] ?? ''));
  return witnesses.length > 0 && witnesses.every(fails);
}

/** The verdict on an inventory host, in the order of the table in docs/safety.md. None if it has left for good. */
export function judgeHost(evidence: Evidence): Judgement | undefined {
  const { facts, host, site, member, dead } = evidence;
  const data = dataOf(facts, site);
  const foreign = data !== undefined && data.clusterId !== evidence.clusterId && !isPackageDefault(facts, site);
  if (evidence.ambiguous) return ['unknown', 'hosts and members do not match one to one'];
  if (member && host.retired) return ['retired', dead ? 'in retired_etcd, and dead' : 'in retired_etcd'];
  if (member && host.broken && dead) return ['retired', 'in broken_etcd, and dead'];
  if (!member && !host.wanted) {
    const armed = !foreign && (site.etcd?.enabled || site.etcd?.running);
    return armed ? ['retired', 'no longer a member, but its etcd is still enabled'] : undefined;
  }
  if (!host.wanted) {
    return evidence.answer
      ? ['healthy', 'in broken_etcd, but it answers']
      : ['unknown', 'in broken_etcd, but not dead'];
  }
  if (site.unreachable) return ['unreachable', site.unreachable.message];
  if (foreign) return ['foreign', `holds data of cluster ${data.clusterId}`];
  if (site.unrecognised) return ['unknown', site.unrecognised];
  const unmounted = Object.values(site.disks).find((disk) => disk.missingMount)?.missingMount;
  if (unmounted && !data) return ['unknown', `${unmounted} is in /etc/fstab but is not mounted`];
  if (!member) {
    if (!data) return ['new', ''];
    if (data.clusterId !== evidence.clusterId) return ['stale', "holds a package's empty one-member cluster"];
    const otherMember = evidence.members.some((other) => other.id === data.memberId);
    return otherMember
      ? ['unknown', `holds a copy of member ${data.memberId}`]
      : ['stale', `holds data of removed member ${data.memberId}`];
  }
  const its = data?.clusterId === evidence.clusterId && data?.memberId === member.id;
  const none = !data || (!its && isPackageDefault(facts, site));
  if (!its && !none) return ['unknown', `listed as member ${member.id}, but holds data of ${data?.memberId}`];
  if (member.learner || member.name === '') return ['joining', member.name ? 'a learner' : 'added, but never started'];
  if (none) {
    return dead
      ? ['wiped', 'listed as a member, but its data is gone']
      : ['unknown', 'has no data, but its member is not shown to be dead'];
  }
  return judgeVoter(evidence, member);
}

function judgeVoter({ facts, site, answer, relocation, quorum }: Evidence, member: Member): Judgement {
  if (!site.etcd || !relocation) return ['unknown', 'holds the data of this member, but no service that runs it'];
  if (Object.keys(relocation.changes).length > 0 || !sameUrls(relocation.peerUrls, member.peerUrls)) {
    const left = member.peerUrls.filter((url) => !relocation.peerUrls.includes(url) && !hasAddress(site, hostOf(url)));
    const twin = left.find((url) => facts.hosts.some((host) => host.reach[hostPort(parseUrl(url))] === 'open'));
    if (twin) return ['unknown', `has moved, but something still listens at ${twin}`];
    return ['moved', `belongs at ${relocation.peerUrls.join(', ')}`];
  }
  if (!site.etcd.running) return ['stopped', 'etcd is not running'];
  if (!answer) return ['unresponsive', site.etcd.silence?.message ?? 'etcd runs, but does not answer'];
  if (quorum && !answer.readable) return ['unresponsive', 'answers, but cannot reach the quorum'];
  return ['healthy', quorum ? '' : 'answers, but there is no quorum'];
}
