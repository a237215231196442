// Where a cluster stands between two releases.
import type { Cluster, HostRow } from '../cluster/cluster.js';
import type { HostFacts, Installation } from '../facts/facts.js';
import type { Stores } from '../facts/stores.js';
import { minorOf, minorsAhead } from '../facts/version.js';
import { entryAt } from '../words.js';
import { seriesOf } from './lookup.js';

/** The minor version that etcd has been told to go back to, for as long as that order stands. */
export function downgradeTarget({ answers }: Pick<Cluster, 'answers'>): string | undefined {
  // A member that is cut off, or was left behind by a forced cluster, may still show an order that is long over.
  const current = answers.filter(({ readable }) => readable);
  const target = (current.length > 0 ? current : answers).find((answer) => answer.downgradeTo)?.downgradeTo;
  return target && minorOf(target);
}

/** The version of the etcd that the host's next start would run. */
export function installedOn({ programs, etcd }: HostFacts): string | undefined {
  return entryAt(programs, etcd?.binary) ?? undefined;
}

/** The same of a member, whose program is taken to be what it runs unless it was looked at. */
export function releaseOn({ machine, answer }: HostRow): string | undefined {
  return installedOn(machine) ?? answer?.version;
}

/** The cluster version, if the host's program is below it. etcd panics on such a start. */
export function outgrownBy(cluster: Cluster, machine: HostFacts): string | undefined {
  const agreed = downgradeTarget(cluster) ?? cluster.facts.clusterVersion;
  const installed = installedOn(machine);
  return agreed && installed && minorsAhead(installed, agreed) < 0 ? agreed : undefined;
}

/** Whether `version` would panic on the part of the log that a start replays. */
export function cannotReplay(version: string, stores: Pick<Stores, 'v2Requests'> | undefined): boolean {
  const limit = seriesOf(version)?.cannotReplay;
  return limit === 'any-v2'
    ? stores?.v2Requests !== undefined
    : limit !== undefined && stores?.v2Requests === 'clients';
}

/** etcd's own way for an operator to give up the v2 keys. */
export function skipsV2Check({ settings }: Installation): boolean {
  return settings['v2-deprecation'] === 'write-only-skip-check';
}
