import { byProgress, canRegainQuorum, survivorsOf } from '../../model/checks/survivors.js';
import { managedRows, rowOf } from '../../model/cluster/cluster.js';
import { blocker } from '../../model/plan.js';
import { caChange, casOnFile, generationOf, membersInStep } from '../../model/tls/ca-change.js';
import { ETCD, leafAt, memberDaemon } from '../../model/tls/daemons.js';
import { leafFault, needsOf } from '../../model/tls/leaves.js';
import { issuers, trustedFor } from '../../model/tls/trust.js';
import { unique } from '../../model/words.js';
import { startMember } from '../../steps/start-member.js';
import { restartClientsForNewCa } from '../ca-change/trust.js';
import { canSign, reissue } from '../certificates/issue.js';
import { changeTrust } from '../certificates/trust-files.js';
import type { Draft, Scope } from '../draft.js';
import { restoreLostTls } from '../enable-tls/members.js';
import { outOfScope } from '../join/scope.js';
import { startAsDeclared } from '../reconfigure/settings.js';
import { putBackSnapshotCounts } from '../release/raft-snapshot.js';
import { restartOne, restartOwedMembers } from '../restart.js';
import { clearLeftovers } from '../standing.js';
import { removeHalfMadeTemporaryVoter } from '../temporary-voter/index.js';
import { followMove, refuseIfTooManyMoved, updatePeerUrls } from './follow-move.js';

const CHANGED = 'its files were changed after it started';

/** Brings back members that have their data: `stopped`, `moved`, and those with broken certificates. */
export function repairMembers(draft: Draft, scope: Scope): void {
  if (outOfScope(draft.cluster, scope) || refuseIfTooManyMoved(draft)) return;
  restoreLostTls(draft, scope.hosts);
  putBackSnapshotCounts(draft);
  const rows = managedRows(draft.cluster).filter(
    (row) => scope.hosts.includes(row.name) && !['joining', 'retired'].includes(row.verdict),
  );
  // What needs a new CA first is left for a second turn.
  const ready = rows.filter((row) => mendCertificates(draft, row.name));
  // One that still runs with the old CA alone would refuse those started below. It is down, so this costs nothing.
  const outdated = ready.filter(({ verdict, machine }) => verdict === 'unresponsive' && machine.owed[ETCD]);
  for (const { name } of draft.cluster.quorum && caChange(draft.cluster) ? outdated : [])
    restartOne(draft, name, CHANGED);
  restartClientsForNewCa(draft);
  for (const { name } of ready.filter((row) => row.verdict === 'stopped')) {
    startAsDeclared(draft, name, 'it has its data, but is not running');
    restartClientsForNewCa(draft);
  }
  // One that is behind may have an old member list, by which it finds nobody, so quorum must not wait for it.
  const moved = byProgress(ready.filter((row) => row.verdict === 'moved'));
  for (const { name } of moved.sort((a, b) => Number(a.up) - Number(b.up))) {
    followMove(draft, name);
    updatePeerUrls(draft);
    restartClientsForNewCa(draft);
  }
  reviveRetiredForQuorum(draft, scope);
  updatePeerUrls(draft);
  removeHalfMadeTemporaryVoter(draft);
  if (!caChange(draft.cluster)) restartOwedMembers(draft, CHANGED);
}

/** False if that takes a CA that cannot sign yet. */
function mendCertificates(draft: Draft, host: string): boolean {
  mendTrust(draft, host);
  const { cluster } = draft;
  const { machine } = rowOf(cluster, host);
  const daemon = memberDaemon(machine);
  const faulty = needsOf(cluster, daemon).filter((need) => leafFault(cluster, machine, need));
  return (
    faulty.every((need) => canSign(cluster, need)) &&
    reissue(draft, daemon, (need) => leafFault(cluster, machine, need))
  );
}

/** A member whose disk is from before a change of CA gets the CAs of the others, and never they its old ones. */
function mendTrust(draft: Draft, host: string): void {
  const { cluster } = draft;
  if (membersInStep(cluster).some(({ machine }) => machine.name === host)) return;
  const daemon = memberDaemon(rowOf(cluster, host).machine);
  const add = unique([...trustedFor(cluster, 'peer'), ...trustedFor(cluster, 'client')]);
  const drop = unique(casOnFile(daemon)).filter((ca) => !add.includes(ca));
  const signers = daemon.leaves.flatMap(({ cert }) => leafAt(cluster.facts, daemon.machine, cert)?.signedBy ?? []);
  if (generationOf(cluster.facts, signers) > generationOf(cluster.facts, issuers(cluster))) {
    const message =
      'It is on a later CA than the members that serve, so their disks may be old ones, and lack writes that it has';
    const fix = `To keep the cluster that serves: quorate apply replace -e member=${host}
    To keep this member's data, stop etcd on the others and move their data away.`;
    draft.report(blocker('data-newer', host, message, fix));
    return;
  }
  // Once it is in step, the intent of a change that is long over would count again.
  clearLeftovers(draft, 'ca-change');
  changeTrust(draft, daemon, { add, drop }, 'it trusts none of the CAs that the other members do');
}

/** A retired member still votes, and cannot be removed until there is quorum. */
function reviveRetiredForQuorum(draft: Draft, { hosts }: Scope): void {
  const down = survivorsOf(draft.cluster).filter(
    ({ name, verdict, up }) => verdict === 'retired' && !up && hosts.includes(name),
  );
  if (draft.cluster.quorum || !canRegainQuorum(draft.cluster)) return;
  for (const { name, relocation, machine } of down) {
    if (draft.cluster.quorum || !mendCertificates(draft, name)) continue;
    if (Object.keys(relocation?.changes ?? {}).length > 0) followMove(draft, name);
    else if (!machine.etcd?.running) draft.add(startMember, { host: name }, 'it is retired, but quorum needs its vote');
  }
}
