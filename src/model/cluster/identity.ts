// Which cluster the inventory is about.

import type { Desired, DesiredHost } from '../facts/desired.js';
import { isEtcdHost } from '../facts/desired.js';
import type { Facts, HostFacts, Settings } from '../facts/facts.js';
import { hostFacts } from '../facts/facts.js';
import type { IntentOf } from '../facts/intent.js';
import { clusterNamedBy } from '../facts/intent.js';
import { foundingOf, initialMembers, peerUrlsOf, urlsOf } from '../facts/settings.js';
import { hostOf, isLoopback } from '../facts/urls.js';
import { memo } from '../memo.js';
import type { Finding } from '../plan.js';
import { blocker } from '../plan.js';
import { listed } from '../words.js';
import { aliasesOf } from './aliases.js';
import { dataOf, isPackageDefault, isPending } from './data.js';

export interface Identity {
  id?: string;
  /** Reasons to doubt it. No verdict's advice can be trusted until they are gone. */
  conflicts: Finding[];
  /** Hosts whose etcd is a package's empty default, and not this cluster even if it has the same ID. */
  packageDefaults: string[];
}

interface Held {
  id: string;
  hosts: DesiredHost[];
}

export function identify(desired: Desired, facts: Facts): Identity {
  const etcdHosts = desired.hosts.filter(isEtcdHost);
  const established = etcdHosts.filter((host) => host.established);
  const defaults = etcdHosts.filter((host) => isPackageDefault(facts, hostFacts(facts, host.name)));
  const withData = etcdHosts.filter((host) => !defaults.includes(host));
  const held = clustersOn(facts, withData);
  const rebuilds = rebuildsOfInventory(desired, facts);

  // A package's default is the cluster only where it is all that [etcd] has, and no other host has real data under its ID.
  const [onlyDefault] = clustersOn(facts, established.length === 1 ? defaults.filter((host) => host.established) : []);
  const adoptable = onlyDefault && !held.some(({ id }) => id === onlyDefault.id) ? [onlyDefault] : [];
  const inEtcd = held.filter(({ hosts }) => hosts.some((host) => host.established));
  // Beside a cluster in [etcd], another counts as a rival only on a wanted host, and only if it claims a host in [etcd].
  const mayCount = (cluster: Held): boolean =>
    inEtcd.length === 0
      ? isTied(facts, established, rebuilds, cluster)
      : cluster.hosts.some((host) => host.wanted) && isTied(facts, established, [], cluster);
  const tied = [...inEtcd, ...held.filter((cluster) => !inEtcd.includes(cluster) && mayCount(cluster))];
  const found = tied.length > 0 || held.length > 0 ? tied : adoptable;
  const outcome = (id: string | undefined, ...conflicts: Finding[]): Identity => {
    const adopted = adoptable.find((cluster) => cluster.id === id)?.hosts;
    const namesakes = held.filter((cluster) => cluster.id === id).flatMap((cluster) => namesakesIn(facts, cluster));
    return {
      id,
      conflicts: [...conflicts, ...namesakes],
      packageDefaults: defaults.filter((host) => !adopted?.includes(host)).map(nameOf),
    };
  };

  const pinned = desired.vars.etcd_cluster_id;
  if (pinned) {
    if (found.length === 0 || [...held, ...adoptable].some(({ id }) => id === pinned)) return outcome(pinned);
    // A restored cluster has an ID of its own, whatever was pinned before.
    const successor = found.find((cluster) => isPending(cluster.id) || succeeds(pinned, rebuilds, cluster));
    if (successor) return outcome(successor.id);
    const fix = 'Check that this is the right inventory, then correct etcd_cluster_id.';
    const missing = `If the ID is right, put the hosts that hold it back under [etcd], and take ${listed(found.flatMap(({ hosts }) => hosts.map(nameOf)))} out of the inventory.`;
    const hidden = etcdHosts.flatMap(({ name, wanted }) => {
      const { unreachable } = hostFacts(facts, name);
      return unreachable && wanted ? [blocker('host-unreachable', name, unreachable.message, unreachable.fix)] : [];
    });
    return outcome(
      pinned,
      ...hidden,
      blocker(
        'cluster-not-found',
        null,
        `No host holds cluster ${pinned}; found ${described(found)}`,
        `${fix}\n    ${missing}`,
      ),
    );
  }
  if (found.length > 1) {
    const fix =
      'Set etcd_cluster_id to the one that is meant, and take the hosts of the other out of the inventory. If each has a group, name one with --cluster.';
    return outcome(
      found[0]?.id,
      blocker('cluster-ambiguous', null, `The hosts hold more than one cluster: ${described(found)}`, fix),
    );
  }
  // While a host in [etcd] cannot be seen, or a rebuild has emptied them all, what other hosts hold may be any cluster.
  const blind = established.some((host) => hostFacts(facts, host.name).unreachable);
  const [stranger] = held;
  if (found.length === 1 || !stranger || blind || rebuilds.length > 0) return outcome(found[0]?.id);
  const message = `No host in [etcd] holds a cluster with data, and nothing ties them to cluster ${described([stranger])}`;
  const fix = `If that is the cluster you mean, add -e etcd_cluster_id=${stranger.id}. If not, take its hosts out of the inventory.`;
  return outcome(stranger.id, blocker('cluster-ambiguous', null, message, fix));
}

/** The rebuild intents that may be about this inventory. One on a host that only joins may be from any other. */
export function rebuildsOfInventory(desired: Desired, facts: Facts): IntentOf<'rebuild'>[] {
  const established = desired.hosts.filter((host) => host.established).map(nameOf);
  const begunHere = ({ host, hosts = [], founding }: IntentOf<'rebuild'>): boolean => {
    const settings = hostFacts(facts, host).etcd?.settings;
    if (!settings || (founding !== undefined && founding !== foundingOf(settings))) return false;
    return established.length === 0 || [host, ...hosts].some((name) => established.includes(name));
  };
  return desired.hosts
    .filter((host) => host.wanted)
    .flatMap(({ name }) =>
      hostFacts(facts, name).intents.flatMap((intent) =>
        intent.kind === 'rebuild' && intent.host === name && begunHere(intent) ? [intent] : [],
      ),
    );
}

/** The clusters that these hosts hold, the one with the most hosts first. */
function clustersOn(facts: Facts, hosts: DesiredHost[]): Held[] {
  const byId = new Map<string, Held>();
  for (const host of hosts) {
    const id = dataOf(facts, hostFacts(facts, host.name))?.clusterId;
    if (id) memo(byId, id, () => ({ id, hosts: [] })).hosts.push(host);
  }
  return [...byId.values()].sort((a, b) => b.hosts.length - a.hosts.length);
}

/** Packages begin every cluster under one ID. One that still meets its peers on localhost has none, so it is not theirs. */
function namesakesIn(facts: Facts, { id, hosts }: Held): Finding[] {
  const alone = hosts.filter(({ name }) => {
    const { etcd } = hostFacts(facts, name);
    // A stopped k0s has no config to tell its URLs by.
    return etcd !== undefined && etcd.files.length > 0 && listensOnlyLocally(etcd.liveSettings ?? etcd.settings);
  });
  const others = hosts.filter((host) => !alone.includes(host));
  if (alone.length === 0 || others.length === 0) return [];
  const message = `${listed(alone.map(nameOf))} holds a one-member cluster on localhost, with the same ID (${id}) as the cluster on ${listed(others.map(nameOf))}`;
  const fix =
    'Take the hosts of the one that is not meant out of the inventory. If its keys are not needed, stop etcd there and move its data away instead.';
  return [blocker('cluster-ambiguous', null, message, fix)];
}

function listensOnlyLocally(settings: Settings): boolean {
  return [...peerUrlsOf(settings), ...urlsOf(settings, 'listen-peer-urls')].every((url) => isLoopback(hostOf(url)));
}

/** A group in the inventory proves nothing: hosts are reused. The cluster itself must name a host in [etcd]. */
function isTied(facts: Facts, established: DesiredHost[], rebuilds: IntentOf<'rebuild'>[], cluster: Held): boolean {
  const seeded = (intent: IntentOf<'rebuild'>): boolean => cluster.hosts.some(({ name }) => name === intent.host);
  if (
    isPending(cluster.id) ||
    established.length === 0 ||
    rebuilds.some((each) => seeded(each) || clusterNamedBy(each) === cluster.id)
  )
    return true;
  const named = cluster.hosts.flatMap(({ name }) => namesKnownTo(facts, hostFacts(facts, name)));
  return established.some((host) => aliasesOf(host, hostFacts(facts, host.name)).some((name) => named.includes(name)));
}

/** The names and addresses of the members that a host's etcd knows of. */
export function namesKnownTo(facts: Facts, machine: HostFacts): string[] {
  const answer = facts.answers.find((each) => each.host === machine.name);
  const members = answer?.members ?? dataOf(facts, machine)?.stored?.members ?? [];
  return [
    ...members.flatMap((member) => [member.name, ...member.peerUrls.map(hostOf)]),
    // A config names the members of the day it was written, even one that an interrupted run has since removed.
    ...initialMembers(machine.etcd?.settings ?? {}).flatMap((entry) => [entry.name, hostOf(entry.url)]),
  ];
}

function succeeds(pinned: string, rebuilds: IntentOf<'rebuild'>[], cluster: Held): boolean {
  return rebuilds.some(
    (intent) =>
      intent.job !== 'recover-quorum' &&
      (clusterNamedBy(intent) ?? pinned) === pinned &&
      cluster.hosts.some(({ name }) => name === intent.host),
  );
}

function nameOf({ name }: DesiredHost): string {
  return name;
}

function described(clusters: Held[]): string {
  return clusters.map(({ id, hosts }) => `${id} on ${listed(hosts.map(nameOf))}`).join('; ');
}
