import { survivorsOf } from '../../model/checks/survivors.js';
import { managedRows, rowOf, tally } from '../../model/cluster/cluster.js';
import { caChange, casOnFile, membersInStep } from '../../model/tls/ca-change.js';
import { leafFault, needsOf } from '../../model/tls/leaves.js';
import { ETCD, memberParty } from '../../model/tls/parties.js';
import { trustedFor } from '../../model/tls/trust.js';
import { unique } from '../../model/words.js';
import { startMember } from '../../steps/start-member.js';
import { restartClientsForNewCa } from '../ca-change/trust.js';
import { canSign, reissue } from '../certificates/issue.js';
import { changeTrust } from '../certificates/trust-files.js';
import type { Draft, Scope } from '../draft.js';
import { outOfScope } from '../join/scope.js';
import { restartOne, restartOwedMembers } from '../restart.js';
import { clearLeftovers } from '../standing.js';
import { removeHalfMadeTemporaryVoter } from '../temporary-voter/index.js';
import { followMove, refuseIfTooManyMoved, updatePeerUrls } from './follow-move.js';

const CHANGED = 'its files were changed after it started';

/** Brings back members that have their data: `stopped`, `moved`, and those with broken certificates. */
export function repairMembers(draft: Draft, scope: Scope): void {
  if (outOfScope(draft.cluster, scope) || refuseIfTooManyMoved(draft)) return;
  const rows = managedRows(draft.cluster).filter(
    (row) => scope.hosts.includes(row.name) && !['joining', 'retired'].includes(row.verdict),
  );
  // What needs a new CA first is left for a second turn.
  const ready = rows.filter((row) => mendCertificates(draft, row.name));
  // One that still runs with the old CA alone would refuse those started below. It is down, so this costs nothing.
  const outdated = ready.filter(({ verdict, site }) => verdict === 'unresponsive' && site.owed[ETCD]);
  for (const { name } of draft.cluster.quorum && caChange(draft.cluster) ? outdated : [])
    restartOne(draft, name, CHANGED);
  restartClientsForNewCa(draft);
  for (const { name } of ready.filter((row) => row.verdict === 'stopped')) {
    draft.add(startMember, { host: name }, 'it has its data, but is not running');
    restartClientsForNewCa(draft);
  }
  for (const { name } of ready.filter((row) => row.verdict === 'moved').sort((a, b) => Number(a.up) - Number(b.up))) {
    followMove(draft, name);
    updatePeerUrls(draft);
    restartClientsForNewCa(draft);
  }
  startRetiredForQuorum(draft, scope);
  removeHalfMadeTemporaryVoter(draft);
  if (!caChange(draft.cluster)) restartOwedMembers(draft, CHANGED);
}

/** False if that takes a CA that cannot sign yet. */
function mendCertificates(draft: Draft, host: string): boolean {
  mendTrust(draft, host);
  const { cluster } = draft;
  const { site } = rowOf(cluster, host);
  const party = memberParty(site);
  const faulty = needsOf(cluster, party).filter((need) => leafFault(cluster, site, need));
  return (
    faulty.every((need) => canSign(cluster, need)) && reissue(draft, party, (need) => leafFault(cluster, site, need))
  );
}

/** A member whose disk is from before a change of CA gets the CAs of the others, and never they its old ones. */
function mendTrust(draft: Draft, host: string): void {
  const { cluster } = draft;
  if (membersInStep(cluster).some(({ site }) => site.name === host)) return;
  // Once it is in step, the intent of a change that is long over would count again.
  clearLeftovers(draft, 'ca-change');
  const party = memberParty(rowOf(cluster, host).site);
  const add = unique([...trustedFor(cluster, 'peer'), ...trustedFor(cluster, 'client')]);
  const drop = unique(casOnFile(party)).filter((ca) => !add.includes(ca));
  changeTrust(draft, party, { add, drop }, 'it trusts none of the CAs that the other members do');
}

/** A retired member still votes, and cannot be removed until there is quorum. */
function startRetiredForQuorum(draft: Draft, { hosts }: Scope): void {
  const stopped = survivorsOf(draft.cluster).filter(
    ({ name, verdict, site }) => verdict === 'retired' && !site.etcd?.running && hosts.includes(name),
  );
  if (tally(draft.cluster).survives + stopped.length < 0) return;
  for (const { name, relocation } of stopped) {
    if (draft.cluster.quorum || !mendCertificates(draft, name)) continue;
    if (Object.keys(relocation?.changes ?? {}).length > 0) followMove(draft, name);
    else draft.add(startMember, { host: name }, 'it is retired, but quorum needs its vote');
  }
}
