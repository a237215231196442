// Whose data a host holds.
import type { Disk, Facts, HostFacts, Member } from '../facts/facts.js';
import { dataDirOf, peerUrlsOf } from '../facts/settings.js';
import { hostOf, isLoopback } from '../facts/urls.js';

/** Stands in for an ID that is not known yet. */
export function pendingId(host: string): string {
  return `?${host}`;
}

export function isPending(id: string | undefined): boolean {
  return id?.startsWith('?') === true;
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

/** Whether the host holds data that is neither this cluster's nor a package's empty default. */
export function holdsOtherCluster(facts: Facts, machine: HostFacts, clusterId: string | undefined): boolean {
  const held = dataOf(facts, machine)?.clusterId;
  return held !== undefined && held !== clusterId && !isPackageDefault(facts, machine);
}

/** Whether its etcd runs, or would at the next boot. */
export function isArmed({ etcd }: HostFacts): boolean {
  return etcd !== undefined && (etcd.running || etcd.enabled);
}

export function holdsDataOf(facts: Facts, machine: HostFacts, member: Member): boolean {
  return dataOf(facts, machine)?.memberId === member.id;
}
