import { byCost, hostRows } from '../model/cluster/cluster.js';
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
    .filter((machine) => machine.owed[ETCD]);
  const moved = hostRows(draft.cluster, 'moved').map((row) => row.name);
  for (const host of inRestartOrder(
    draft,
    owing.filter(({ name }) => !moved.includes(name)),
  ))
    restartOne(draft, host, reason);
}
