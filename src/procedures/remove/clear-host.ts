import { isArmed } from '../../model/cluster/data.js';
import { isOurEtcd, ourDataDirs } from '../../model/cluster/ownership.js';
import { hostFacts } from '../../model/facts/facts.js';
import { setAsideData } from '../../steps/set-aside-data.js';
import { stopMember } from '../../steps/stop-member.js';
import type { Draft } from '../draft.js';

/** A removed member exits, but its unit would start it again at the next boot. Another cluster's etcd is left alone. */
export function stopIfArmed(draft: Draft, host: string, reason: string, how: { staging?: boolean } = {}): void {
  if (isArmed(hostFacts(draft.cluster.facts, host)) && isOurEtcd(draft.cluster, host))
    draft.add(stopMember, { host, ...how }, reason);
}

/** Stops the host's etcd, and renames its data aside. */
export function clearHost(draft: Draft, host: string, reason: string): void {
  stopIfArmed(draft, host, reason);
  const dirs = ourDataDirs(draft.cluster, host);
  if (dirs.length > 0) draft.add(setAsideData, { host, dirs }, reason);
}
