import { alarmFindings, corruptIds, corruptRows, NO_MEMBER } from '../../model/checks/alarms.js';
import { withinReach } from '../../model/checks/health.js';
import { verdictsThatStop } from '../../model/checks/verdicts.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { hostRows, rowOf, voters } from '../../model/cluster/cluster.js';
import { isStranded } from '../../model/cluster/endpoints.js';
import { QuorateError } from '../../model/errors.js';
import type { Finding } from '../../model/plan.js';
import { blocker } from '../../model/plan.js';
import { clientDaemons } from '../../model/tls/daemons.js';
import { disarmCorrupt, disarmForDeparted } from '../alarms.js';
import { repairUnderASigningCa } from '../ca-change/index.js';
import { configureClients } from '../clients.js';
import type { Draft } from '../draft.js';
import { everywhere } from '../draft.js';
import { rehearseRejoin } from '../join/rejoin.js';
import { clearHost } from './clear-host.js';
import { BY_HAND, removeDead, removeFromCluster } from './remove.js';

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

/** Removes the member of `-e member=HOST` and sets its data aside, so that it can join again. */
export function removeForReplacement(draft: Draft): void {
  const { cluster } = draft;
  const row = rowToReplace(cluster);
  if (draft.report(...objectionsToReplace(cluster, row))) return;
  const corrupt = corruptRows(cluster);
  // A join that is under way is the replacement.
  if (row.verdict === 'joining' && !corrupt.includes(row)) return;

  // No member can join while a CORRUPT alarm stands, so all that it names go together. They go with an unknown member
  // too, as that one stops every other plan.
  const others =
    corrupt.includes(row) || row.verdict === 'unknown'
      ? hostRows(cluster).filter((each) => each !== row && corrupt.includes(each))
      : [];
  if (corrupt.includes(row) && voters(cluster).every((each) => corrupt.includes(each))) {
    draft.report(...alarmFindings(cluster));
    return;
  }
  seeToOtherVoters(
    draft,
    [row, ...others].map(({ name }) => name),
  );
  if (![row, ...others].every(({ name }) => rehearseRejoin(draft, name))) return;
  for (const { name } of [row, ...others]) {
    const reason = name === row.name ? 'the playbook asks to replace it' : 'the CORRUPT alarm names it';
    if (!removeFromCluster(draft, rowOf(draft.cluster, name), reason)) return;
    if (hostRows(draft.cluster).some((each) => each.name === name)) clearHost(draft, name, reason);
  }
  // The alarm stays until the member is gone, so that an interrupted run cannot bring the bad data back unnoticed.
  disarmForDeparted(draft);
  const unnamed = corruptIds(draft.cluster).filter((id) => id === NO_MEMBER);
  disarmCorrupt(draft, unnamed, `it names no member, and ${row.name} is taken to be the one`);
}

function objectionsToReplace(cluster: Cluster, row: HostRow): Finding[] {
  const findings = [...verdictsThatStop(cluster, row.foreign ? undefined : row.name), ...withinReach(row.machine)];
  const twin = cluster.rows.find((other) => other !== row && row.member && other.member === row.member);
  if (twin) {
    const fix = 'Move the data of the host that is not, and plan again.';
    findings.push(blocker('member-twin', row.name, `${twin.name} may be the same member`, fix));
  }
  return findings;
}

/** The removal must leave a quorum, and the new member can join only with all other voters up. */
function seeToOtherVoters(draft: Draft, replaced: string[]): void {
  const scope = { hosts: everywhere(draft.cluster).hosts.filter((name) => !replaced.includes(name)) };
  const ailing = hostRows(draft.cluster, 'stopped', 'moved', 'unresponsive').some(({ name }) =>
    scope.hosts.includes(name),
  );
  if (ailing) repairUnderASigningCa(draft, scope);
  removeDead(draft, scope, true, BY_HAND);

  // An interrupted run may have left a client that knows no member but this one.
  const { cluster } = draft;
  const without = {
    ...cluster,
    rows: cluster.rows.map((row) => (replaced.includes(row.name) ? { ...row, up: false } : row)),
  };
  if (clientDaemons(cluster).some((client) => isStranded(without, client)))
    configureClients(draft, everywhere(cluster));
}
