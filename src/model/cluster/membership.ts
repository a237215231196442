import type { Desired, DesiredHost } from '../facts/desired.js';
import { type Disk, type Facts, type HostFacts, hostFacts, type Member } from '../facts/facts.js';
import { type IntentOf, intents } from '../facts/intent.js';
import { clientUrlsOf, dataDirOf, peerUrlsOf } from '../facts/settings.js';
import { formatUrl, hostOf, isLoopback } from '../facts/urls.js';
import { blocker, type Finding } from '../plan.js';
import { listed, unique } from '../words.js';

export interface Membership {
  id?: string;
  members: Member[];
  /** False if no member gave its list, and this one is pieced together from the disks. */
  listed: boolean;
  conflicts: Finding[];
}

/** Stands in for an ID that is not known yet. */
export function pendingId(host: string): string {
  return `?${host}`;
}

export function isPending(id: string): boolean {
  return id.startsWith('?');
}

export function isEtcdHost(host: DesiredHost): boolean {
  return host.wanted || host.retired || host.broken;
}

/** Whose data a host holds, by the running process or else the head of the WAL. */
export function dataOf(facts: Facts, host: HostFacts): (Disk & { memberId: string; clusterId: string }) | undefined {
  const own = host.etcd && host.disks[dataDirOf(host.etcd.settings)];
  const answer = facts.answers.find((each) => each.host === host.name);
  if (answer) {
    const empty = answer.revision <= 1 && answer.members?.length === 1;
    const { memberId, clusterId } = answer;
    return { freeBytes: 0, ...own, used: true, memberId, clusterId, content: empty ? 'empty' : undefined };
  }
  const disk = [own, ...Object.values(host.disks)].find((each) => each?.memberId && each.content !== 'blank');
  return disk?.memberId && disk.clusterId ? { ...disk, memberId: disk.memberId, clusterId: disk.clusterId } : undefined;
}

/** Installing Debian's package starts a one-member cluster on localhost. */
export function isPackageDefault(facts: Facts, host: HostFacts): boolean {
  const local = peerUrlsOf(host.etcd?.settings ?? {}).every((url) => isLoopback(hostOf(url)));
  return local && dataOf(facts, host)?.content === 'empty';
}

/** The rebuild that is under way, and whether its seed holds the new cluster yet. */
export function rebuildOf(facts: Facts): { intent: IntentOf<'rebuild'>; clusterId?: string } | undefined {
  const [intent] = intents(facts, 'rebuild');
  const seed = facts.hosts.find((host) => host.name === intent?.host);
  if (!intent || !seed) return undefined;
  const held = dataOf(facts, seed)?.clusterId;
  const seeded = intent.job === 'recover-quorum' ? intent.forced : intent.job === 'bootstrap' || held !== intent.was;
  return { intent, clusterId: seeded ? held : undefined };
}

export function findMembership(desired: Desired, facts: Facts): Membership {
  const { id, conflicts } = chooseCluster(desired, facts);
  const answers = facts.answers.filter((answer) => answer.clusterId === id && answer.members);
  // A member that is cut off keeps an old list, so those that have quorum decide.
  const current = answers.some((answer) => answer.readable) ? answers.filter((answer) => answer.readable) : answers;
  const views = current.map((answer) => ({
    who: answer.host ?? answer.memberId,
    ids: (answer.members ?? []).map((member) => member.id).sort(),
  }));
  if (unique(views.map((view) => view.ids.join())).length > 1) {
    const said = views.map((view) => `${view.who} lists ${view.ids.join(', ')}`).join('; ');
    const fix =
      'If a change was just made, run again. Otherwise the cluster has split: stop etcd on the side to give up.';
    conflicts.push(blocker(null, `The member lists disagree: ${said}`, fix));
  }
  const [{ members, presumed } = { members: undefined, presumed: false }] = current;
  if (members) return { id, conflicts, members, listed: !presumed };
  const pieced = presumedMembers(desired, facts, id);
  // A seed is known to be alone.
  return { id, conflicts, members: pieced, listed: pieced.length === 1 && rebuildOf(facts)?.clusterId !== undefined };
}

function chooseCluster(desired: Desired, facts: Facts): { id?: string; conflicts: Finding[] } {
  const holders = (among: (host: DesiredHost) => boolean, defaults: boolean): [string, string[]][] => {
    const byCluster = new Map<string, string[]>();
    for (const { name } of desired.hosts.filter(among)) {
      const host = hostFacts(facts, name);
      const id = dataOf(facts, host)?.clusterId;
      if (id && defaults === isPackageDefault(facts, host)) byCluster.set(id, [...(byCluster.get(id) ?? []), name]);
    }
    return [...byCluster].sort((a, b) => b[1].length - a[1].length);
  };
  const established = (host: DesiredHost): boolean => host.established;
  const tiers = [holders(established, false), holders(isEtcdHost, false)];
  // Packages' defaults all share one ID, so one is the cluster only if [etcd] has no other host.
  const defaults = desired.hosts.filter(established).length === 1 ? holders(established, true) : [];
  const leaving = holders((host) => host.retired || host.broken, false);
  // While a host in [etcd] cannot be seen, what a host in [new_etcd] holds may be any cluster.
  const blind = desired.hosts.some((host) => host.established && hostFacts(facts, host.name).unreachable);
  const found = [tiers[0], leaving, defaults, blind ? [] : tiers[1]].find((tier) => tier?.length) ?? [];
  const held = found.map(([id, hosts]) => `${id} on ${listed(hosts)}`).join('; ');
  // A restored cluster has an ID of its own, whatever was pinned before.
  const planned = found.find(([id]) => isPending(id))?.[0];
  const pinned = rebuildOf(facts)?.clusterId ?? planned ?? desired.vars.etcd_cluster_id;
  if (pinned) {
    const absent = found.length > 0 && ![...found, ...(tiers[1] ?? [])].some(([id]) => id === pinned);
    const fix = 'Check that this is the right inventory, then correct etcd_cluster_id.';
    return {
      id: pinned,
      conflicts: absent ? [blocker(null, `No host holds cluster ${pinned}; found ${held}`, fix)] : [],
    };
  }
  const fix = 'Set etcd_cluster_id to the one that is meant, and take the hosts of the other out of the inventory.';
  const conflicts = found.length > 1 ? [blocker(null, `The hosts hold more than one cluster: ${held}`, fix)] : [];
  return { id: found[0]?.[0], conflicts };
}

/** Enough to plan a way back to quorum. The live guard compares it with the real list before any change to that. */
function presumedMembers(desired: Desired, facts: Facts, clusterId: string | undefined): Member[] {
  if (!clusterId) return [];
  const rebuild = rebuildOf(facts);
  return desired.hosts.filter(isEtcdHost).flatMap((wanted): Member[] => {
    const host = hostFacts(facts, wanted.name);
    const data = dataOf(facts, host);
    const settings = host.etcd?.settings ?? {};
    const unknown = { id: pendingId(host.name), name: '', clientUrls: [], learner: false };
    if (data?.clusterId === clusterId && host.etcd) {
      if (wanted.retired && !host.etcd.enabled && !host.etcd.running) return [];
      const move = intents(facts, 'move').find((intent) => intent.host === host.name);
      const forced =
        rebuild?.intent.job === 'recover-quorum' && rebuild.intent.host === host.name ? rebuild.intent : undefined;
      const urls = { peerUrls: (forced ?? move)?.peerUrls ?? peerUrlsOf(settings), clientUrls: clientUrlsOf(settings) };
      return [{ id: data.memberId, name: settings.name ?? 'default', learner: false, ...urls }];
    }
    const join = intents(facts, 'voter-join').find((intent) => intent.host === host.name);
    if (join) return [{ ...unknown, peerUrls: join.peerUrls }];
    if (!host.unreachable || !wanted.established || rebuild?.clusterId) return [];
    const url = formatUrl({ scheme: 'https', host: wanted.vars.etcd_ip ?? host.knownAs[0] ?? host.name, port: 2380 });
    return [{ ...unknown, name: host.name, peerUrls: [url] }];
  });
}
