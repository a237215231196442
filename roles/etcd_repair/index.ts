import { isIP } from 'node:net';
import { mayAdminister } from '../../src/model/checks/health.js';
import { hasAddress } from '../../src/model/cluster/address.js';
import { hostRows, managedRows, rowOf, voters } from '../../src/model/cluster/cluster.js';
import { intents } from '../../src/model/facts/intent.js';
import { listenersOf } from '../../src/model/facts/settings.js';
import { hostOf, isSpecific, sameUrls } from '../../src/model/facts/urls.js';
import { blocker } from '../../src/model/plan.js';
import { leafFault, needsOf } from '../../src/model/tls/leaves.js';
import { ETCD, memberParty } from '../../src/model/tls/parties.js';
import { caChange } from '../../src/model/tls/trust.js';
import { canSign, reissue } from '../../src/procedures/certificates/issue.js';
import { record } from '../../src/procedures/intents.js';
import { FOR_JOINS, type ForJoins, outOfScope } from '../../src/procedures/join/scope.js';
import { restartOne, restartOwedMembers } from '../../src/procedures/restart.js';
import { removeHalfMadeTemporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import { editConfig } from '../../src/steps/edit-config.js';
import { startMember } from '../../src/steps/start-member.js';
import { updateMember } from '../../src/steps/update-member.js';
import type { Draft, Role } from '../role.js';

/** Brings back members that have their data: `stopped`, `moved`, and those with broken certificates. */
export const etcdRepair: Role<ForJoins> = {
  name: 'etcd_repair',
  variables: FOR_JOINS,

  plan(draft, { vars, hosts }) {
    if (outOfScope(draft.cluster, vars) || refuseIfAllMoved(draft)) return;
    const rows = managedRows(draft.cluster).filter(
      (row) => hosts.includes(row.name) && !['joining', 'retired'].includes(row.verdict),
    );
    // What needs a new CA first is left for this role's second turn.
    const ready = rows.filter((row) => mendCertificates(draft, row.name));
    // One that still runs with the old CA alone would refuse those started below. It is down, so this costs nothing.
    const deaf = ready.filter(({ verdict, site }) => verdict === 'unresponsive' && site.owed[ETCD]);
    for (const { name } of draft.cluster.quorum && caChange(draft.cluster) ? deaf : [])
      restartOne(draft, name, 'its files were changed after it started');
    for (const { name } of ready.filter((row) => row.verdict === 'stopped'))
      draft.add(startMember, { host: name }, 'it has its data, but is not running');
    for (const { name } of ready.filter((row) => row.verdict === 'moved').sort((a, b) => Number(a.up) - Number(b.up))) {
      followMove(draft, name);
      updatePeerUrls(draft);
    }
    removeHalfMadeTemporaryVoter(draft);
    if (!caChange(draft.cluster)) restartOwedMembers(draft, 'its files were changed after it started');
  },
};

function mendCertificates(draft: Draft, host: string): boolean {
  const { cluster } = draft;
  const { site } = rowOf(cluster, host);
  const party = memberParty(site);
  const faulty = needsOf(cluster, party).filter((need) => leafFault(cluster, site, need));
  return (
    faulty.every((need) => canSign(cluster, need)) && reissue(draft, party, (need) => leafFault(cluster, site, need))
  );
}

function followMove(draft: Draft, host: string): void {
  const { site, member, relocation, detail } = rowOf(draft.cluster, host);
  if (!member || !relocation) return;
  const { renames, changes } = relocation;
  const absent = listenersOf({ ...site.etcd?.settings, ...changes }).find(
    (url) => isIP(url.host) && isSpecific(url.host) && !hasAddress(site, url.host),
  );
  if (absent) {
    draft.report(
      blocker(
        host,
        `It would listen on ${absent.host}, which is not one of its addresses`,
        `Correct etcd_ip for ${host}.`,
      ),
    );
    return;
  }
  // The old URLs are what clients and a member list out of reach still know it by.
  if (!intents(draft.cluster.facts, 'move').some((move) => move.host === host)) {
    record(draft, { kind: 'move', host, peerUrls: member.peerUrls, clientUrls: member.clientUrls }, [host], detail);
  }
  if (Object.keys(changes).length > 0) draft.add(editConfig, { host, renames, changes }, detail);
  // Two members that have moved cannot dial each other, so under such a leader this one would never serve.
  updatePeerUrls(draft, host);
  const now = rowOf(draft.cluster, host);
  if (!now.up) draft.add(startMember, { host, afresh: true }, 'at its new address, with its ID and data');
  else if (now.site.owed[ETCD]) restartOne(draft, host, 'to listen at its new address');
}

/** Of members that serve at their new address, or are `starting` there. Quorum may return only with a later member. */
function updatePeerUrls(draft: Draft, starting?: string): void {
  for (const { name, member, relocation, up, site } of draft.cluster.quorum ? hostRows(draft.cluster, 'moved') : []) {
    const there = up ? !site.owed[ETCD] : name === starting;
    if (!there || !member || !relocation || Object.keys(relocation.changes).length > 0) continue;
    if (sameUrls(member.peerUrls, relocation.peerUrls) || draft.report(...mayAdminister(draft.cluster))) continue;
    draft.add(
      updateMember,
      { host: name, peerUrls: relocation.peerUrls },
      `its peers still dial ${member.peerUrls.join(', ')}`,
    );
  }
}

/** A moved member gets back in by dialling one that has stayed. */
function refuseIfAllMoved(draft: Draft): boolean {
  const { cluster } = draft;
  const all = voters(cluster);
  const left = all.filter(({ verdict, site, member, relocation }) => {
    const listed = member.peerUrls.map(hostOf);
    return (
      verdict === 'moved' &&
      site &&
      !listed.some((ip) => hasAddress(site, ip)) &&
      !sameUrls(member.peerUrls, relocation?.peerUrls ?? [])
    );
  });
  if (cluster.quorum || all.length < 2 || left.length < all.length) return false;
  const fix =
    'Give one of them its old address back for a moment and run again, which loses nothing. Otherwise: quorate apply recover-quorum';
  return draft.report(
    blocker(
      null,
      'Every member has moved, so none can find another, and peer URLs cannot be changed without quorum',
      fix,
    ),
  );
}
