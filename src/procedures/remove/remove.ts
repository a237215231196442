import type { Draft, Use } from '../../../roles/role.js';
import { mayChangeMembers } from '../../model/checks/health.js';
import {
  byCost,
  type Cluster,
  type HostRow,
  hostRows,
  managedRows,
  type Row,
  rowOf,
  voters,
} from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { hostFacts } from '../../model/facts/facts.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { issuers } from '../../model/tls/trust.js';
import { count, listed } from '../../model/words.js';
import { removeMember } from '../../steps/remove-member.js';
import { setAsideData } from '../../steps/set-aside-data.js';
import { stopMember } from '../../steps/stop-member.js';
import { storeCa } from '../../steps/store-ca.js';
import { type ForJoins, outOfScope } from '../join/scope.js';
import { ensureSnapshot } from '../snapshot.js';

/** Takes a member out of the list, after a snapshot. False if that is refused. */
export function removeFromCluster(draft: Draft, row: Row, reason: string): boolean {
  if (!row.member) return true;
  if (draft.report(...mayChangeMembers(draft.cluster), ...restHaveQuorum(draft.cluster, row))) return false;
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
  const [why, fix] =
    rest.length === 0
      ? ['it is the last voter', 'Let another host join first: list it under [new_etcd], and run quorate apply.']
      : [
          `only ${up} of ${count(rest.length, 'voter')} would be up, and quorum needs ${needed}`,
          `First bring back ${listed(down)}. What is lost for good goes under [retired_etcd], and is then removed first.`,
        ];
  return [blocker(leaving.host?.name ?? null, `Refusing to remove member ${leaving.member?.id}: ${why}`, fix)];
}

/** How members leave: by quorate's own hand, or through a controller. */
export interface Exit {
  /** False if it is refused. */
  remove(draft: Draft, row: Row, reason: string): boolean;
  retire(draft: Draft, host: string): void;
}

export interface RemoveDeadVars extends ForJoins {
  rejoining: boolean;
}

export function removeDead(draft: Draft, { vars, hosts }: Use<RemoveDeadVars>, exit: Exit): void {
  if (outOfScope(draft.cluster, vars)) return;
  for (const row of draft.cluster.rows.filter((each) => each.dead && (!each.host || hosts.includes(each.name)))) {
    if (row.verdict === 'retired') exit.retire(draft, row.name);
    else if (row.verdict === 'wiped' && vars.rejoining) exit.remove(draft, row, row.detail);
    else if (row.verdict === 'orphaned' && exit.remove(draft, row, row.detail)) riskOfOrphan(draft, row);
  }
}

export function retiredInOrder(draft: Draft, hosts: string[]): string[] {
  const retired = hostRows(draft.cluster, 'retired').map((row) => row.name);
  return retired.filter((host) => hosts.includes(host)).sort(byCost(draft.cluster));
}

/** The host that `-e member=HOST` names. */
export function rowToReplace(cluster: Cluster): HostRow {
  const wanted = hostRows(cluster).filter((row) => row.host.wanted);
  const { member } = cluster.desired.vars;
  const row = wanted.find(({ name }) => name === member);
  if (row) return row;
  throw new QuorateError(
    member ? `${member} is not in [etcd] or [new_etcd]` : 'replace needs to know which member',
    `Pass -e member=HOST, with one of ${wanted.map(({ name }) => name).join(', ')}.`,
  );
}

function riskOfOrphan(draft: Draft, row: Row): void {
  const message = `Member ${row.name} (${row.member?.id}) is dead, and the inventory no longer mentions it`;
  const fix = 'If it is gone for good, list it under [retired_etcd]; if not, put it back under [etcd].';
  draft.risk('remove', null, message, fix);
}

/** A removed member exits, but its unit would start it again at the next boot. */
export function stopIfArmed(draft: Draft, host: string, reason: string): void {
  const { etcd } = hostFacts(draft.cluster.facts, host);
  if (etcd?.running || etcd?.enabled) draft.add(stopMember, { host }, reason);
}

/** Stops the host's etcd, and renames its data aside. */
export function clearHost(draft: Draft, host: string, reason: string): void {
  stopIfArmed(draft, host, reason);
  const { disks } = hostFacts(draft.cluster.facts, host);
  const dirs = Object.keys(disks)
    .filter((dir) => disks[dir]?.used)
    .sort();
  if (dirs.length > 0) draft.add(setAsideData, { host, dirs }, reason);
}

/** Removes, stops and disables the member of a host in `retired_etcd` or `broken_etcd`. */
export function retire(draft: Draft, host: string): void {
  const row = rowOf(draft.cluster, host);
  if (!row.host.wanted) keepCaKey(draft, host);
  if (!removeFromCluster(draft, row, row.detail)) return;
  stopIfArmed(draft, host, 'it is no longer a member');
  if (row.site.unreachable) {
    const fix = `If ${host} comes back, run quorate again with it still listed, or stop and disable etcd there.`;
    draft.report(warning(host, 'It cannot be reached, so its etcd is not stopped and disabled', fix));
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
