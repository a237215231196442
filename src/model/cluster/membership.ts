import { isIP } from 'node:net';
import type { Desired } from '../facts/desired.js';
import { isEtcdHost } from '../facts/desired.js';
import type { Answer, Disk, Facts, HostFacts, Installation, Member } from '../facts/facts.js';
import { hostFacts } from '../facts/facts.js';
import { clientUrlsOf, initialMembers, PEER_PORT, peerUrlsOf } from '../facts/settings.js';
import { formatUrl, hostOf, isSpecific, sameUrls } from '../facts/urls.js';
import type { Finding } from '../plan.js';
import { blocker } from '../plan.js';
import { unique } from '../words.js';
import { hasAddress } from './address.js';
import { dataOf, isArmed, pendingId } from './data.js';
import type { Identity } from './identity.js';
import { identify } from './identity.js';
import type { Intents } from './intents.js';
import { bindIntents, intents } from './intents.js';

export interface Membership extends Identity, Intents {
  /** Of this cluster's members alone. */
  answers: Answer[];
  members: Member[];
  /** False if no member gave its list, and this one is from the disks. It is then enough only to bring back quorum. */
  listed: boolean;
  /** Not even a database gave the list, so it is a guess from the configs and the inventory. */
  guessed: boolean;
}

export function findMembership(desired: Desired, facts: Facts): Membership {
  const identity = identify(desired, facts);
  const { id, packageDefaults } = identity;
  const bound = bindIntents(desired, facts, id);
  const disks = desired.hosts.filter(isEtcdHost).flatMap(({ name }) => {
    const machine = hostFacts(facts, name);
    const data = dataOf(facts, machine);
    return data && data.clusterId === id && !packageDefaults.includes(name) ? [{ machine, data }] : [];
  });
  // A member that was removed while it was away does not know it, and would give its old list.
  const removed = disks.flatMap(({ data }) => data.stored?.removed ?? []);
  const answers = facts.answers.filter(
    (answer) => answer.clusterId === id && !packageDefaults.some((host) => host === answer.host),
  );
  const known = { ...identity, ...bound, answers, guessed: false };

  // A member that is cut off keeps an old list too, so those that have quorum decide.
  const listing = answers.filter((answer) => answer.members);
  const readable = listing.filter((answer) => answer.readable);
  const mayBeCurrent = (answer: Answer): boolean => !removed.includes(answer.memberId) || awaitsFirstJoiner(answer);
  const current = readable.length > 0 ? readable : listing.filter(mayBeCurrent);
  const [first] = current;
  if (first?.members) {
    const conflicts = [...identity.conflicts, ...disagreements(current)];
    return { ...known, conflicts, members: first.members, listed: !first.presumed };
  }

  const guess = (): Member[] => guessMembers(desired, facts, known);
  const seed = bound.rebuild?.seeded
    ? disks.find(({ machine }) => machine.name === bound.rebuild?.intent.host)
    : undefined;
  // A seed is alone until its first start, whatever its database has kept from the old cluster.
  if (seed && !isArmed(seed.machine) && disks.length === 1 && intents(bound, 'voter-join').length === 0)
    return { ...known, members: guess(), listed: true };

  const [furthest] = disks
    .filter(
      ({ data }) =>
        data.stored?.members.length &&
        !disks.some((other) => other.data !== data && other.data.stored?.removed.includes(data.memberId)),
    )
    .sort(
      (a, b) => (b.machine.appliedIndex ?? 0) - (a.machine.appliedIndex ?? 0) || changesIn(b.data) - changesIn(a.data),
    );
  const stored = furthest?.data.stored?.members;
  if (!stored) return { ...known, members: guess(), listed: false, guessed: true };
  const members = stored.map((member) => {
    // Some releases of 3.5 store a member as it was added, with no name and whatever URLs it had then.
    const machine = disks.find(({ data }) => data.memberId === member.id)?.machine;
    if (machine?.etcd) {
      const configured = { ...member, ...asConfigured(machine.name, machine.etcd, known) };
      return isDialledByAddress(machine, member, configured)
        ? { ...configured, peerUrls: member.peerUrls }
        : configured;
    }
    const unstarted =
      member.learner || intents(bound, 'voter-join').some((join) => sameUrls(join.peerUrls, member.peerUrls));
    return member.name || unstarted ? member : { ...member, name: member.id };
  });
  return { ...known, members, listed: false };
}

/** A config that has moved to DNS names changes nothing in the list, so its peers may still dial the stored address. */
function isDialledByAddress(machine: HostFacts, stored: Member, configured: Member): boolean {
  const byName = configured.peerUrls.map(hostOf).every((host) => !isIP(host) && isSpecific(host));
  return byName && stored.peerUrls.every((url) => hasAddress(machine, hostOf(url)));
}

/** A lone voter that has added another has no quorum until that one starts, but is no less the cluster than before. */
function awaitsFirstJoiner({ members = [], memberId }: Answer): boolean {
  return members.length === 2 && members.every(({ id, name }) => id === memberId || name === '');
}

/** How many additions and removals a list has seen. Before 3.5, those do not advance the applied index. */
function changesIn({ stored }: Disk): number {
  return stored ? stored.members.length + 2 * stored.removed.length : 0;
}

function disagreements(answers: Answer[]): Finding[] {
  const views = answers.map((answer) => ({
    who: answer.host ?? answer.memberId,
    ids: (answer.members ?? []).map((member) => member.id).sort(),
  }));
  if (unique(views.map((view) => view.ids.join())).length < 2) return [];
  const said = views.map((view) => `${view.who} lists ${view.ids.join(', ')}`).join('; ');
  const [behind] = [...answers].sort((a, b) => a.raftIndex - b.raftIndex);
  const fix =
    answers.some((answer) => answer.readable) || !behind?.host
      ? 'If a change was just made, run again. Otherwise the cluster has split: stop etcd on the side to give up.'
      : `None of them has quorum, and ${behind.host} is furthest behind: stop etcd on ${behind.host}, and run again.`;
  return [blocker('member-lists-disagree', null, `The member lists disagree: ${said}`, fix)];
}

/** Every host that holds the cluster's data, or may: a voter that cannot be ruled out is counted. */
function guessMembers(desired: Desired, facts: Facts, known: Identity & Intents): Member[] {
  const { id, rebuild, packageDefaults } = known;
  if (!id) return [];
  const members = desired.hosts.filter(isEtcdHost).flatMap((host): Member[] => {
    const machine = hostFacts(facts, host.name);
    const data = dataOf(facts, machine);
    if (data?.clusterId === id && machine.etcd && !packageDefaults.includes(host.name)) {
      if (host.retired && !isArmed(machine)) return [];
      // Only a learner answers and gives no list.
      const learner = facts.answers.some((answer) => answer.host === host.name && !answer.members);
      return [{ id: data.memberId, learner, ...asConfigured(host.name, machine.etcd, known) }];
    }
    const unknown = { id: pendingId(host.name), name: '', clientUrls: [], learner: false };
    const join = intents(known, 'voter-join').find((intent) => intent.host === host.name);
    if (join) return [{ ...unknown, peerUrls: join.peerUrls }];
    if (!machine.unreachable || !(host.established || host.broken) || rebuild?.seeded) return [];
    const address = host.vars.etcd_ip ?? machine.knownAs[0] ?? host.name;
    return [
      { ...unknown, name: host.name, peerUrls: [formatUrl({ scheme: 'https', host: address, port: PEER_PORT })] },
    ];
  });
  const learner = facts.hosts.find((machine) => members.some(({ id }) => id === dataOf(facts, machine)?.memberId));
  if (!learner?.etcd || members.some((member) => !member.learner)) return members;
  // A learner has joined somebody, and its config says whom.
  const joined = initialMembers(learner.etcd.settings).filter(
    ({ url }) => !members.some(({ peerUrls }) => peerUrls.includes(url)),
  );
  return [
    ...members,
    ...joined.map(({ name, url }) => ({ id: pendingId(name), name, peerUrls: [url], clientUrls: [], learner: false })),
  ];
}

/** A member's name and URLs by its own config. An intent has the peer URLs from before a run changed that. */
function asConfigured(host: string, { settings }: Installation, known: Intents): Omit<Member, 'id' | 'learner'> {
  const moved = intents(known, 'move').find((intent) => intent.host === host);
  const seed = known.rebuild?.intent.host === host ? known.rebuild.intent : undefined;
  const noted = seed?.job === 'recover-quorum' ? seed : moved;
  const peerUrls = noted?.peerUrls ?? peerUrlsOf(settings);
  return { name: settings.name ?? 'default', peerUrls, clientUrls: clientUrlsOf(settings) };
}
