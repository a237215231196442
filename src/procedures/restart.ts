import { byCost, type Cluster, hostRows, rowOf } from '../model/cluster/cluster.js';
import type { HostFacts } from '../model/facts/facts.js';
import { minorsAhead } from '../model/facts/version.js';
import { installedOn } from '../model/releases/state.js';
import { type Daemon, ETCD, memberDaemons } from '../model/tls/daemons.js';
import { restartMember } from '../steps/restart-member.js';
import type { Draft } from './draft.js';
import { addTemporaryVoterIfNeeded } from './temporary-voter/index.js';

export function inRestartOrder(draft: Draft, members: { name: string }[]): string[] {
  return members.map(({ name }) => name).sort(byCost(draft.cluster));
}

export function membersInRestartOrder(draft: Draft): Daemon[] {
  const members = memberDaemons(draft.cluster);
  const order = inRestartOrder(
    draft,
    members.map(({ machine }) => machine),
  );
  return order.flatMap((host) => members.filter(({ machine }) => machine.name === host));
}

export function restartOne(draft: Draft, host: string, reason: string): void {
  addTemporaryVoterIfNeeded(draft, host);
  draft.add(restartMember, { host }, reason);
}

export function restartOwedMembers(draft: Draft, reason: string): void {
  const owing = memberDaemons(draft.cluster)
    .map(({ machine }) => machine)
    .filter((machine) => machine.owed[ETCD] && !isGoingBack(draft.cluster, machine));
  const moved = hostRows(draft.cluster, 'moved').map((row) => row.name);
  for (const host of inRestartOrder(
    draft,
    owing.filter(({ name }) => !moved.includes(name)),
  ))
    restartOne(draft, host, reason);
}

/** It has a later release installed than it runs, and the archive is of the earlier one. A restart would go the wrong way. */
function isGoingBack(cluster: Cluster, machine: HostFacts): boolean {
  const runs = rowOf(cluster, machine.name).answer?.version;
  const [installed, offered] = [installedOn(machine), cluster.facts.operator?.archive?.version];
  return !!runs && !!installed && !!offered && minorsAhead(installed, runs) > 0 && minorsAhead(offered, runs) === 0;
}
