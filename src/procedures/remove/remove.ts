import { alarmFindings, corruptRows } from '../../model/checks/alarms.js';
import { ifCutOff, mayChangeMembers } from '../../model/checks/health.js';
import { byCost, type Cluster, hostRows, managedRows, type Row, rowOf, voters } from '../../model/cluster/cluster.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { issuers } from '../../model/tls/trust.js';
import { count, listed } from '../../model/words.js';
import { removeMember } from '../../steps/remove-member.js';
import { storeCa } from '../../steps/store-ca.js';
import type { Draft, Scope } from '../draft.js';
import { rehearseRejoin } from '../join/rejoin.js';
import { outOfScope } from '../join/scope.js';
import { ensureSnapshot } from '../snapshot.js';
import { stopIfArmed } from './clear-host.js';

/** Takes a member out of the list, after a snapshot. False if that is refused. */
export function removeFromCluster(draft: Draft, row: Row, reason: string): boolean {
  if (!row.member) return true;
  if (
    draft.report(
      ...mayChangeMembers(draft.cluster),
      ...restHaveQuorum(draft.cluster, row),
      ...soundVoterStays(draft.cluster, row),
    )
  )
    return false;
  const params = { host: row.host?.name ?? null, id: row.member.id };
  if (removeMember.needsSnapshot?.(params, draft.cluster))
    ensureSnapshot(draft, 'before a member is removed', row.name);
  draft.add(removeMember, params, reason);
  return true;
}

/** The invariants would catch this too, but could not say which voters to see to. */
function restHaveQuorum(cluster: Cluster, leaving: Row): Finding[] {
  const rest = voters(cluster).filter((row) => row.member.id !== leaving.member?.id);
  const down = rest.filter((row) => !row.up).map((row) => row.name);
  const [up, needed] = [rest.length - down.length, Math.floor(rest.length / 2) + 1];
  if (!cluster.quorum || up >= needed) return [];
  // Only a plan that removes one voter by name passes over those.
  const retired = rest.flatMap(({ name, verdict, up }) => (verdict === 'retired' && !up && leaving.up ? [name] : []));
  const [why, fix] =
    rest.length === 0
      ? ['it is the last voter', 'Let another host join first: list it under [new_etcd], and run quorate apply.']
      : [
          `only ${up} of ${count(rest.length, 'voter')} would be up, and quorum needs ${needed}`,
          retired.length > 0
            ? `First remove ${listed(retired)}, which a plain apply does: quorate apply`
            : `First bring back ${listed(down)}.${ifCutOff(rest.filter((row) => !row.up))} What is lost for good goes under [retired_etcd], and is then removed first.`,
        ];
  return [
    blocker(
      'removal-unsafe',
      leaving.host?.name ?? null,
      `Refusing to remove member ${leaving.member?.id}: ${why}`,
      fix,
    ),
  ];
}

function soundVoterStays(cluster: Cluster, leaving: Row): Finding[] {
  const corrupt = corruptRows(cluster);
  const rest = voters(cluster).filter((row) => row.member.id !== leaving.member?.id);
  if (rest.length === 0 || !rest.every((row) => corrupt.includes(row))) return [];
  const message = `Refusing to remove member ${leaving.member?.id}: a CORRUPT alarm names every other voter`;
  return alarmFindings(cluster).map(({ fix }) => blocker('removal-unsafe', leaving.host?.name ?? null, message, fix));
}

/** How members leave: by quorate's own hand, or through a controller. */
export interface Exit {
  /** False if it is refused. */
  remove(draft: Draft, row: Row, reason: string): boolean;
  retire(draft: Draft, host: string): void;
  /** Shows that the host could join again, before its member is removed. False if it is refused. */
  rehearse?(draft: Draft, host: string): boolean;
}

export const BY_HAND: Exit = { remove: removeFromCluster, retire, rehearse: rehearseRejoin };

/** Removes dead members. With `rejoining`, also those whose hosts are wanted, and so must join again. */
export function removeDead(draft: Draft, scope: Scope, rejoining: boolean, exit: Exit): void {
  if (outOfScope(draft.cluster, scope)) return;
  const { quorum, listed: isListed } = draft.cluster;
  const corrupt = corruptRows(draft.cluster);
  // A retired member would hold up a join as a dead one does, if it is down, a learner, or named by a CORRUPT alarm.
  const holdsUpJoins = (row: Row): boolean => !!row.member && (!row.up || row.member.learner || corrupt.includes(row));
  const inTheWay = (row: Row): boolean =>
    row.dead || (row.verdict === 'retired' && quorum && isListed && holdsUpJoins(row));
  const rows = draft.cluster.rows.filter((row) => inTheWay(row) && (!row.host || scope.hosts.includes(row.name)));
  const wiped = rejoining ? rows.filter((row) => row.verdict === 'wiped') : [];
  if (!wiped.every(({ name }) => exit.rehearse?.(draft, name) ?? true)) return;
  // Those that are down go first, as they give no vote.
  for (const row of rows.sort((a, b) => Number(a.up) - Number(b.up))) {
    if (row.verdict === 'retired') exit.retire(draft, row.name);
    else if (row.verdict === 'orphaned' || (row.verdict === 'wiped' && rejoining)) exit.remove(draft, row, row.detail);
  }
}

export function retiredInOrder(draft: Draft, hosts: string[]): string[] {
  const retired = hostRows(draft.cluster, 'retired').map((row) => row.name);
  return retired.filter((host) => hosts.includes(host)).sort(byCost(draft.cluster));
}

/** Removes, stops and disables the member of a host in `retired_etcd` or `broken_etcd`. */
export function retire(draft: Draft, host: string): void {
  const row = rowOf(draft.cluster, host);
  if (!row.host.wanted) keepCaKey(draft, host);
  if (!removeFromCluster(draft, row, row.detail)) return;
  stopIfArmed(draft, host, 'it is no longer a member');
  if (row.machine.unreachable) {
    const fix = `If ${host} comes back, run quorate again with it still listed, or stop and disable etcd there.`;
    draft.report(
      warning('host-unreachable', host, 'It cannot be reached, so its etcd is not stopped and disabled', fix),
    );
  }
}

/** Retires those that are down first, and the leader last. */
export function retireHosts(draft: Draft, { hosts }: Scope): void {
  const rows = hostRows(draft.cluster).filter((row) => hosts.includes(row.name));
  // A list from the disks may be old, and the member removed already.
  for (const name of draft.cluster.listed ? retiredInOrder(draft, hosts) : []) {
    // A removal can leave no member in reach, and with that no list that names the next.
    if (hostRows(draft.cluster).some((row) => row.name === name)) retire(draft, name);
  }
  for (const { name } of rows.filter((row) => row.host.broken && !row.host.wanted && row.verdict === 'healthy')) {
    const fix = 'To remove it all the same, list it under [retired_etcd].';
    draft.report(warning('member-healthy', name, 'It is in broken_etcd, but is healthy, so it stays', fix));
  }
}

function keepCaKey(draft: Draft, leaving: string): void {
  const { cluster } = draft;
  const staying = hostRows(cluster)
    .filter((row) => row.host.wanted)
    .map((row) => row.name);
  const allowed = cluster.desired.vars.etcd_ca_hosts ?? staying;
  const heirs = managedRows(cluster).filter((row) => row.host.wanted && row.up);
  const heir = heirs.find((row) => allowed.includes(row.name)) ?? heirs[0];
  for (const ca of issuers(cluster)) {
    const holders = cluster.facts.caKeys.filter((key) => key.ca === ca).map((key) => key.host);
    const safe = holders.some((host) => host === null || staying.includes(host));
    if (heir && holders.includes(leaving) && !safe)
      draft.add(storeCa, { host: heir.name, ca }, `the CA key would leave with ${leaving}`);
  }
}
