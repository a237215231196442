import { type Cluster, rowOf } from '../cluster/cluster.js';
import type { Facts } from '../facts/facts.js';
import { has } from '../releases/lookup.js';

/** Whether leadership is moved off this host before its member goes away. etcd 3.2 has no call for that. */
export function handsOver(cluster: Cluster, host: string): boolean {
  return rowOf(cluster, host).leader && cluster.members.length > 1 && has(cluster.version, 'move-leader');
}

/** If the host's member leads, another takes over. */
export function simulateHandOver(facts: Facts, before: Cluster, host: string): void {
  const heir = before.rows.find((row) => row.up && row.name !== host && row.host?.wanted && !row.member?.learner);
  if (rowOf(before, host).leader && heir) for (const answer of facts.answers) answer.leaderId &&= heir.member?.id;
}
