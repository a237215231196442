import { type Cluster, type HostRow, hostRows, type MemberRow, type Row } from '../model/cluster/cluster.js';
import type { Installation, Settings } from '../model/facts/facts.js';
import { declaredSettings } from '../model/settings/declared.js';
import { listed } from '../model/words.js';
import { ownerOf } from '../owners/index.js';
import type { Job } from '../owners/owner.js';
import { quote } from '../remote/quote.js';
import type { DoctorFinding } from './finding.js';
import type { Observation } from './measure/member.js';
import { latest } from './measure/metrics.js';
import type { PrefixSizes } from './measure/prefixes.js';

/** All that the checks judge by. They contact no host. */
export interface Examination {
  cluster: Cluster;
  /** By host. */
  observations: Map<string, Observation>;
  prefixes?: PrefixSizes;
  /** The time ran out while some host or member had yet to answer. */
  cutShort: boolean;
  /** What `quorate status` would exit 2 for, if anything. */
  attention?: string;
}

/** `found` is what the checks before this one have found, so that an effect is not blamed beside its cause. */
export type Check = (examination: Examination, found: DoctorFinding[]) => DoctorFinding[];

export type ObservedMember = HostRow & MemberRow & { etcd: Installation; observed: Partial<Observation> };

/** The members on whose hosts an etcd of this cluster was found, whether or not it runs. */
export function observedMembers({ cluster, observations }: Examination): ObservedMember[] {
  return hostRows(cluster).flatMap((row) => {
    const { member, machine, foreign, name } = row;
    if (!member || !machine.etcd || foreign) return [];
    return [{ ...row, member, etcd: machine.etcd, observed: observations.get(name) ?? {} }];
  });
}

export function runningMembers(examination: Examination): ObservedMember[] {
  return observedMembers(examination).filter(({ etcd }) => etcd.running);
}

/** Its etcd runs, and had neither answered nor failed to when the time ran out. */
export function isAwaited({ cutShort }: Examination, { machine, answer }: Row): boolean {
  return cutShort && !answer && machine?.etcd?.running === true && !machine.etcd.silence;
}

/** A member that has a leader by its metrics, and that the time did not suffice to ask. It is not known to be down. */
export function isUnasked(examination: Examination, row: Row): boolean {
  return isAwaited(examination, row) && hasLeaderByMetrics(examination, row);
}

export function hasLeaderByMetrics({ observations }: Examination, { name }: Row): boolean {
  return latest(observations.get(name)?.metrics, 'etcd_server_has_leader') === 1;
}

/** What the process was started with, which its files may no longer say. */
export function runningSettings(etcd: Installation): Settings {
  return etcd.liveSettings ?? etcd.settings;
}

/** `fix`, unless a controller does that job here, and quorate would refuse it. */
export function fixFor(cluster: Cluster, job: Job, fix: string): string {
  return ownerOf(cluster).instead?.[job] ?? fix;
}

/** How to give every member these settings. */
export function reconfigure(cluster: Cluster, settings: Settings): string {
  const owner = ownerOf(cluster);
  const pairs = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
  if (owner.instead) return `set ${listed(pairs)} where ${owner.name} keeps etcd's settings.`;
  // The next converge would put back what the inventory declares.
  const declared = cluster.desired.hosts.flatMap((host) => Object.keys(declaredSettings(host)));
  if (declared.some((name) => name in settings))
    return `set ${listed(pairs)} under etcd_settings in the inventory, and then: quorate apply reconfigure`;
  return `quorate apply reconfigure -e ${quote(JSON.stringify({ etcd_settings: settings }))}`;
}
