import { leftUnwell, mayChangeMembers, quorumFindings } from '../../model/checks/health.js';
import { hasAddress } from '../../model/cluster/address.js';
import { aliasesOf, shortName } from '../../model/cluster/aliases.js';
import { type Cluster, type HostRow, hostRows, type Row, rowOf } from '../../model/cluster/cluster.js';
import { hasVoted } from '../../model/cluster/controlled.js';
import { blocker, warning } from '../../model/plan.js';
import { leafAt, memberDaemon } from '../../model/tls/daemons.js';
import { daysLeft } from '../../model/tls/trust.js';
import { renewDays } from '../../procedures/certificates/issue.js';
import type { Draft, Scope } from '../../procedures/draft.js';
import { outOfScope } from '../../procedures/join/scope.js';
import { stopIfArmed } from '../../procedures/remove/clear-host.js';
import { removeDead, retiredInOrder } from '../../procedures/remove/remove.js';
import { inRestartOrder } from '../../procedures/restart.js';
import { ensureSnapshot } from '../../procedures/snapshot.js';
import { restartMember } from '../../steps/restart-member.js';
import { startMember } from '../../steps/start-member.js';
import { awaitApi, awaitController } from './join-steps.js';
import { askToLeave, deleteLeftover } from './leave-steps.js';
import { nodeOf, removeNode } from './nodes.js';
import { isRecent } from './setup.js';

/** Whether members may change. Starting the stopped controllers may be what brings the API back, so that goes ahead. */
export function mayAsk(draft: Draft): boolean {
  const { silence } = draft.cluster.facts.controller ?? {};
  if (draft.report(...mayChangeMembers(draft.cluster))) return false;
  if (silence)
    draft.report((silence.mayEnd ? warning : blocker)('controller-notice', null, silence.message, silence.fix));
  return !silence;
}

function lacksStatus({ member, record }: Row): boolean {
  return hasVoted(member) && record !== undefined && record.id !== member.id;
}

function whyRestart(cluster: Cluster, row: HostRow): string | undefined {
  const { facts } = cluster;
  if (!row.machine.etcd?.running || !hasVoted(row.member)) return undefined;
  if (lacksStatus(row)) return 'its EtcdMember does not name it, and k0s writes that at its start';
  const leaves = memberDaemon(row.machine).leaves.map((leaf) => leafAt(facts, row.machine, leaf.cert));
  const due = leaves.some((leaf) => leaf && daysLeft(facts, leaf) < renewDays(cluster));
  return due && row.host.wanted ? 'its certificates are due, and k0s issues new ones at its start' : undefined;
}

/** k0s reads the address from its own config, and never tells etcd of a new one. */
function hasMoved({ verdict, machine, record }: HostRow): boolean {
  const address = record?.address ?? '';
  return verdict === 'moved' || (verdict === 'stopped' && /^[\d.]+$|:/.test(address) && !hasAddress(machine, address));
}

function restart(draft: Draft, host: string, reason: string): void {
  draft.add(restartMember, { host }, reason);
  if (lacksStatus(rowOf(draft.cluster, host))) draft.add(awaitController, { host }, reason);
  else if (draft.cluster.quorum) draft.add(awaitApi, { host }, reason);
}

export function repair(draft: Draft, scope: Scope): void {
  if (outOfScope(draft.cluster, scope)) return;
  const rows = (): HostRow[] =>
    hostRows(draft.cluster).filter((row) => scope.hosts.includes(row.name) && !hasMoved(row));
  const stopped = rows().filter(({ verdict }) => verdict === 'stopped');
  for (const { name, detail } of stopped) draft.add(startMember, { host: name }, detail);
  // No API server is ready until there is quorum, which may take the last of these starts.
  for (const row of draft.cluster.quorum ? stopped : [])
    draft.add(lacksStatus(row) ? awaitController : awaitApi, { host: row.name }, row.detail);
  for (const host of inRestartOrder(draft, rows())) {
    const reason = whyRestart(draft.cluster, rowOf(draft.cluster, host));
    if (reason) restart(draft, host, reason);
  }

  const { cluster } = draft;
  // A controller that runs, or that may not be looked at, may be about to fill its object in.
  const alive = hostRows(cluster)
    .filter(({ host, machine }) => machine.etcd?.running || host.vars.etcd_maintenance)
    .flatMap(({ host, machine }) => aliasesOf(host, machine).flatMap((alias) => [alias, shortName(alias)]));
  for (const record of cluster.facts.controller?.records ?? []) {
    if (record.id || alive.includes(record.name) || cluster.rows.some((row) => row.record === record)) continue;
    draft.add(deleteLeftover, { host: null, object: record.name }, 'no controller and no member goes by that name');
  }
}

/** False if it is refused. */
export function leave(draft: Draft, row: Row, reason: string): boolean {
  const { name, member, host } = row;
  if (!member) return true;
  if (!mayAsk(draft)) return false;
  if (!row.record || (lacksStatus(row) && !row.machine?.etcd?.running) || !hasVoted(member)) {
    const message = `No EtcdMember names member ${member.id} (${name}), so k0s cannot be asked to remove it`;
    draft.report(blocker('controller-member', host?.name ?? null, message, draft.cluster.facts.controller?.mend ?? ''));
    return false;
  }
  if (lacksStatus(row)) restart(draft, name, 'k0s removes only a member that its EtcdMember names');
  ensureSnapshot(draft, 'before a member is removed', name);
  const node = nodeOf(draft.cluster, row);
  if (node) draft.add(removeNode, { host: host?.name ?? null, node }, 'this controller is a worker too');
  const byName = !isRecent(draft.cluster.facts) && row.record.name !== member.name;
  const params = { host: host?.name ?? null, id: member.id, object: row.record.name, overlooked: byName || undefined };
  draft.add(askToLeave, params, reason);
  return true;
}

function retireOne(draft: Draft, name: string): void {
  const row = rowOf(draft.cluster, name);
  if (!leave(draft, row, row.detail)) return;
  stopIfArmed(draft, name, 'it is no longer a member');
  const fix = `If ${name} comes back, run quorate again with it still listed, or run \`k0s reset\` there.`;
  if (row.machine.unreachable)
    draft.report(warning('host-unreachable', name, 'It cannot be reached, so k0s is not stopped there', fix));
}

export function leaveIfDead(draft: Draft, scope: Scope, rejoining: boolean): void {
  removeDead(draft, scope, rejoining, { remove: leave, retire: retireOne });
}

export function retireControllers(draft: Draft, { hosts }: Scope): void {
  for (const name of retiredInOrder(draft, hosts)) retireOne(draft, name);
}

export function finish(draft: Draft): void {
  const { cluster } = draft;
  const { silence } = cluster.facts.controller ?? {};
  draft.report(...quorumFindings(cluster), ...leftUnwell(cluster));
  if (silence) draft.report(warning('controller-notice', null, silence.message, silence.fix));
  for (const row of hostRows(cluster).filter(({ host }) => host.wanted)) {
    const { name, record } = row;
    const again = `quorate apply replace -e member=${name}`;
    if (hasMoved(row))
      draft.report(
        warning(
          'controller-member',
          name,
          'Its address has changed, and k0s cannot move a member',
          `Join it again: ${again}`,
        ),
      );
    else if (record?.leaving)
      draft.report(
        warning(
          'controller-member',
          name,
          'Its EtcdMember has spec.leave, so k0s will remove it',
          `Finish that: ${again}`,
        ),
      );
  }
}
