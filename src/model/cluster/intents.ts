// Which of the intents on the hosts are this cluster's. Each procedure then asks whether the members bear its own out.

import type { Desired } from '../facts/desired.js';
import { isEtcdHost } from '../facts/desired.js';
import type { Facts, HostFacts } from '../facts/facts.js';
import { hostFacts } from '../facts/facts.js';
import type { Intent, IntentOf } from '../facts/intent.js';
import { clusterNamedBy, isIntent, sameWork } from '../facts/intent.js';
import { dataDirOf, listenersOf, peerUrlsOf } from '../facts/settings.js';
import { isSpecific, sameUrls } from '../facts/urls.js';
import { hasAddress } from './address.js';
import { dataOf, holdsOtherCluster, isPackageDefault } from './data.js';
import { rebuildsOfInventory } from './identity.js';

/** One host's copy of an intent. */
export interface HeldIntent {
  holder: string;
  intent: Intent;
  /** A `leftover` is of work that is over. A `foreign` one is another cluster's, and is not quorate's to touch. */
  standing: 'current' | 'leftover' | 'foreign';
  /** Why it is not current. */
  why?: string;
}

export interface RebuildState {
  intent: IntentOf<'rebuild'>;
  /** The seed holds the new cluster, so the old one is given up for good. */
  seeded: boolean;
}

export interface Intents {
  held: HeldIntent[];
  rebuild?: RebuildState;
}

export function bindIntents(desired: Desired, facts: Facts, clusterId: string | undefined): Intents {
  const copies = facts.hosts.flatMap((machine) =>
    machine.intents.filter(isIntent).map((intent) => ({ machine, intent })),
  );
  if (copies.length === 0) return { held: [] };
  const foreign = copies.filter(({ machine, intent }) => isForeign(facts, machine, intent, clusterId));
  const [rebuild] = rebuildsOfInventory(desired, facts)
    .filter((intent) => !foreign.some((copy) => copy.intent === intent))
    .flatMap((intent) => stateOf(desired, facts, intent, clusterId) ?? [])
    .sort((a, b) => Number(b.seeded) - Number(a.seeded) || writtenAt(b.intent) - writtenAt(a.intent));
  // Work that a restore has interrupted goes on in the restored cluster.
  const ours = [undefined, clusterId, rebuild && clusterNamedBy(rebuild.intent)];

  const held = copies.map((copy): HeldIntent => {
    const { machine, intent } = copy;
    const is = (standing: HeldIntent['standing'], why?: string): HeldIntent => ({
      holder: machine.name,
      intent,
      standing,
      why,
    });
    const named = clusterNamedBy(intent);
    if (foreign.includes(copy)) return is('foreign', 'it belongs to another etcd on that host');
    // These outlast a change of ID: the trusted CA files, the addresses and the inventory bear them out, or do not.
    if (['ca-change', 'move', 'master-install', 'patroni-pause'].includes(intent.kind)) return is('current');
    if (intent.kind === 'rebuild' ? intent === rebuild?.intent : ours.includes(named)) return is('current');
    const elsewhere = named !== undefined && clusterId !== undefined && named !== clusterId;
    return is('leftover', elsewhere ? `it was written for cluster ${named}` : 'the hosts do not bear it out');
  });
  return { held, rebuild };
}

/** This cluster's intents of one kind, each once. */
export function intents<K extends Intent['kind']>({ held }: Intents, kind: K): IntentOf<K>[] {
  return held
    .filter(({ intent, standing }) => standing === 'current' && intent.kind === kind)
    .map(({ intent }) => intent as IntentOf<K>)
    .filter((intent, i, all) => all.findIndex((other) => sameWork(other, intent)) === i);
}

function isForeign(facts: Facts, machine: HostFacts, intent: Intent, clusterId: string | undefined): boolean {
  if (intent.kind === 'master-install') return clusterId !== undefined && holdsOtherCluster(facts, machine, clusterId);
  // The voter's unit may still run there, and vote in that other cluster.
  const named = clusterNamedBy(intent);
  if (intent.kind === 'temporary-voter' && intent.host === machine.name && named && named !== clusterId) return true;
  const otherUnit =
    intent.service !== undefined && machine.etcd !== undefined && intent.service !== machine.etcd.service;
  return holdsOtherCluster(facts, machine, clusterId) || (otherUnit && intent.clusterId !== clusterId);
}

/** Nothing, if the seed's disk or the cluster contradicts the intent. */
function stateOf(
  desired: Desired,
  facts: Facts,
  intent: IntentOf<'rebuild'>,
  clusterId: string | undefined,
): RebuildState | undefined {
  const seed = hostFacts(facts, intent.host);
  if (!seed.etcd) return undefined;
  const data = isPackageDefault(facts, seed) ? undefined : dataOf(facts, seed)?.clusterId;
  const named = clusterNamedBy(intent);
  const noCluster = !facts.hosts.some(
    (machine) => dataOf(facts, machine)?.clusterId === clusterId && clusterId && !isPackageDefault(facts, machine),
  );

  // With no cluster in sight to bear it out, it must at least have been written for the hosts that say which is meant.
  const established = desired.hosts.filter((host) => host.established);
  const anchors = established.length > 0 ? established : desired.hosts.filter(isEtcdHost);
  const knowsHosts = anchors.every(({ name }) => intent.hosts?.includes(name) ?? !hostFacts(facts, name).unreachable);
  const unopposed = noCluster && knowsHosts;

  if (intent.job === 'bootstrap') {
    if (data) return { intent, seeded: true };
    const stayed = listenersOf(seed.etcd.settings).every(({ host }) => !isSpecific(host) || hasAddress(seed, host));
    return unopposed && stayed ? { intent, seeded: false } : undefined;
  }
  if (intent.job === 'recover-quorum') {
    const held = dataOf(facts, seed)?.clusterId;
    return held && held === (named ?? held) ? { intent, seeded: intent.forced } : undefined;
  }
  const { unpacked } = seed.disks[dataDirOf(seed.etcd.settings)] ?? {};
  if (data && data !== named) return unpacked ? undefined : { intent, seeded: true };
  if (unpacked === false) return undefined;
  // The first release named no cluster where the seed had no data. The members must then list the seed themselves.
  const listsSeed = (): boolean =>
    facts.answers.some(
      (answer) =>
        answer.clusterId === clusterId &&
        answer.members?.some((member) => sameUrls(member.peerUrls, peerUrlsOf(seed.etcd?.settings ?? {}))),
    );
  const namesOurs = named ? named === clusterId : intent.clusterId === undefined && listsSeed();
  const ours = noCluster ? unopposed && (named ?? clusterId) === (clusterId ?? named) : namesOurs;
  return ours ? { intent, seeded: false } : undefined;
}

/** An intent with no time is from the first release, and so older than any that has one. */
function writtenAt({ time }: Intent): number {
  return time ? Date.parse(time) : 0;
}
