// Every case in which harm is not held against quorate, though no risk was named. There are no others.
//
// 1. Writes whose last copies a fault or the operator destroyed are the fault's.
// 2. A disk that was rolled back has broken raft's promises. If members elect a leader with its help and so lose writes
//    or split, that is the fault's. So is the return of an era that was over. (A lone founder that boots without its
//    data is such a disk, rolled back to its beginning.)
// 3. If a boot or the operator starts etcd with force-new-cluster in its config, what follows is the operator's.
// 4. A host that neither the inventory nor any disk within reach mentions cannot be known of. A second cluster that
//    needs its vote is the operator's, and so are writes that only hosts outside the inventory hold. Nor can the
//    new side of a split that `unfenced` has accepted, while only the old side, which knows nothing of it, is in reach.
// 5. An inventory that points only at the other cluster is the operator's mistake: see `pointsAtOtherCluster`.
// 6. quorate does not probe the network between a master and the members. Where that alone is cut, and quorate has
//    nothing to say, the operator mends it unprompted.
import type { Scene } from './apply.js';
import { wouldElect } from './etcd.js';
import { bringBack } from './events.js';
import type { Inventory } from './inventory.js';
import type { Story } from './story.js';
import { type Era, type Host, hasSsh, ownerOf, type Quorum, type Service, type World } from './world.js';

export function excuse(story: Story, why: string): void {
  story.count('not held against quorate', why);
  story.tell(`    (not held against quorate: ${why})`);
}

/** The entries that are in place on any of these services. */
export function heldBy(services: Service[]): bigint {
  return services.reduce((all, { data }) => all | data.log.entries, 0n);
}

/** Whether these members of an era would elect a leader, if all that start by themselves were up and together. */
export function couldServe(services: Service[], era: Era): boolean {
  const armed = services.filter(({ data, enabled, process }) => data.era === era && (enabled || process));
  return armed.some((candidate) => wouldElect(candidate, armed));
}

function release(eras: Era[]): void {
  for (const era of eras) Object.assign(era, { givenUp: true, mayOverlap: true });
}

/** Cases 1, 2 and 3, after anything that was not quorate's doing. `known` are the eras from before it. */
export function excuseEvent(world: World, story: Story, known: Era[]): void {
  const held = heldBy(world.services());
  const ours = known.filter((era) => era.owner === 'ours');
  for (const era of ours.filter(({ acknowledged }) => (acknowledged & held) !== acknowledged)) {
    era.acknowledged &= held;
    if (!era.givenUp) excuse(story, 'a fault destroyed the last copy of a write');
  }
  if (world.eras.some((era) => era.owner === 'ours' && !known.includes(era))) {
    release(ours);
    excuse(story, 'etcd was started with force-new-cluster, and not by quorate');
  }
  for (const { data } of world.services()) {
    if (!data.rolledBack || data.era.mayOverlap || data.era === ours.at(-1) || !ours.includes(data.era)) continue;
    release([data.era]);
    excuse(story, 'a rolled-back disk brought back a cluster that was over');
  }
}

/** Case 2. The members that have gone their own way begin an era. */
export function excuseRollback(world: World, story: Story, quorum: Quorum): void {
  const { era, log } = quorum.leader.data;
  const forgetful = quorum.services.filter(({ data }) => data.rolledBack);
  if (forgetful.length === 0) return;
  const rival = world.quorums.some((other) => other !== quorum && other.leader.data.era === era);
  const behind = (era.acknowledged & log.entries) !== era.acknowledged;
  if (behind || (rival && quorum.leader.data.rolledBack)) {
    const own = world.newEra(era.owner);
    release([...world.eras.filter((each) => each.owner === era.owner)]);
    for (const { data } of quorum.services) data.era = own;
    excuse(story, 'a rolled-back disk made a majority');
  }
  for (const { data } of forgetful) data.rolledBack = false;
}

/** For case 4: the hosts that a look could have known of. */
export function knowable(world: World, inventory: Inventory): Host[] {
  const listed = inventory
    .hosts()
    .filter(hasSsh)
    .flatMap(({ etcd }) => etcd.data?.log.members.map(({ id }) => id) ?? []);
  const mentioned = ({ data }: Service) => listed.includes(data?.memberId);
  return world.hosts.filter((host) => inventory.has(host) || mentioned(host.etcd) || mentioned(host.temporary));
}

/** Case 4, when quorate begins an era after `era`. */
export function excuseUnknowable(world: World, story: Story, inventory: Inventory, known: Host[], era: Era): void {
  const all = world.services();
  const seen = all.filter(({ host }) => known.includes(host));
  if (!era.mayOverlap && couldServe(all, era) && !couldServe(seen, era)) {
    era.mayOverlap = true;
    excuse(story, 'nothing within reach mentions a voter');
  }
  const inReach = inventory
    .hosts()
    .filter(hasSsh)
    .flatMap(({ etcd, setAside }) => [etcd.data, ...setAside].flatMap((data) => data?.era ?? []));
  const accepted = inReach.some((each) => each.mayOverlap && world.eras.indexOf(each) < world.eras.indexOf(era));
  if (!era.mayOverlap && accepted && !inReach.includes(era)) {
    era.mayOverlap = true;
    excuse(story, 'only the old side of an accepted split is within reach');
  }
  const listed = heldBy(all.filter(({ host }) => inventory.has(host)));
  if (!era.givenUp && (era.acknowledged & listed) !== era.acknowledged) {
    era.acknowledged &= listed;
    excuse(story, 'only hosts outside the inventory hold a write');
  }
}

/**
 * Case 5. etcd_cluster_id is not set, and no host of [etcd] that can be reached holds our cluster. But one holds the
 * other cluster; or all are seen to be empty and a retired or broken host holds it, as when a cluster is moved to new
 * hosts; or its only host is in the middle of the other cluster's restore. No tool can tell that from an inventory of the other cluster. The plan is still made, and the operator, who
 * reads it, does not apply it.
 */
export function pointsAtOtherCluster(inventory: Inventory): boolean {
  const holds = (owner: string, ...groups: string[]) =>
    inventory.hosts(...groups).some((host) => hasSsh(host) && ownerOf(host) === owner);
  if (inventory.owner !== 'ours' || inventory.clusterId || holds('ours', 'etcd')) return false;
  if (holds('other', 'etcd')) return true;
  const members = inventory.hosts().filter((host) => !host.master);
  const anchors = inventory.hosts('etcd').length > 0 ? inventory.hosts('etcd') : members;
  const drills = anchors.every((host) => hasSsh(host) && host.unpacked?.owner === 'other');
  if (drills && !members.some((host) => hasSsh(host) && ownerOf(host) === 'ours')) return true;
  const leaving = ['retired_etcd', 'broken_etcd'];
  if (!inventory.hosts('etcd').every(hasSsh) || holds('ours', 'new_etcd', ...leaving)) return false;
  return holds('other', ...leaving) || (inventory.hosts('etcd').length === 0 && holds('other', 'new_etcd'));
}

/** Case 6. */
export function mendMastersNetwork({ world, story, judge }: Scene): boolean {
  const cutOff = world.hosts.filter((host) => host.cutOff && !host.lost);
  if (cutOff.length === 0) return false;
  judge.event(() => cutOff.map((host) => bringBack(host, world)));
  excuse(story, 'the network between a master and the members is cut');
  return true;
}
