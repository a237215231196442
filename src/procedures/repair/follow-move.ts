import { isIP } from 'node:net';
import { mayAdminister } from '../../model/checks/login.js';
import { byProgress, canElect, hasLeftItsUrl, progressOf } from '../../model/checks/survivors.js';
import { hasAddress } from '../../model/cluster/address.js';
import { managedRows, rowOf, tally } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import { listenersOf } from '../../model/facts/settings.js';
import { isSpecific, sameUrls } from '../../model/facts/urls.js';
import { blocker } from '../../model/plan.js';
import { ETCD } from '../../model/tls/daemons.js';
import { listed } from '../../model/words.js';
import { editConfig } from '../../steps/edit-config.js';
import { startMember } from '../../steps/start-member.js';
import { updateMember } from '../../steps/update-member.js';
import type { Draft } from '../draft.js';
import { onlyGainsTls, tryNewPeerUrls } from '../enable-tls/peers.js';
import { record } from '../intents.js';
import { editAsDeclared } from '../reconfigure/settings.js';
import { restartOne } from '../restart.js';

export function followMove(draft: Draft, host: string): void {
  const { machine, member, relocation, detail } = rowOf(draft.cluster, host);
  if (!member || !relocation) return;
  const { renames, changes } = relocation;
  const absent = listenersOf({ ...machine.etcd?.settings, ...changes }).find(
    (url) => isIP(url.host) && isSpecific(url.host) && !hasAddress(machine, url.host),
  );
  if (absent) {
    draft.report(
      blocker(
        'address-not-local',
        host,
        `It would listen on ${absent.host}, which is not one of its addresses`,
        `Correct etcd_ip for ${host}.`,
      ),
    );
    return;
  }
  // The old URLs are what clients and a member list out of reach still know it by.
  if (
    !onlyGainsTls(rowOf(draft.cluster, host)) &&
    !intents(draft.cluster, 'move').some((intent) => intent.host === host)
  ) {
    record(draft, { kind: 'move', host, peerUrls: member.peerUrls, clientUrls: member.clientUrls }, [host], detail);
  }
  if (Object.keys(changes).length > 0) draft.add(editConfig, { host, renames, changes }, detail);
  // Two members that have moved cannot dial each other, so under such a leader this one would never serve.
  updatePeerUrls(draft, host);
  if (!rowOf(draft.cluster, host).up) editAsDeclared(draft, host);
  const now = rowOf(draft.cluster, host);
  if (!now.up) draft.add(startMember, { host, afresh: true }, 'at its new address, with its ID and data');
  else if (now.machine.owed[ETCD]) restartOne(draft, host, 'to listen at its new address');
}

/** Of members that serve at their new address, or are `starting` there. Quorum may return only with a later member. */
export function updatePeerUrls(draft: Draft, starting?: string): void {
  // One that is not wanted has no verdict of `moved`. While it serves, joiners must be able to dial it all the same.
  const rows = managedRows(draft.cluster).filter(
    ({ verdict, host, up }) => verdict === 'moved' || (!host.wanted && up),
  );
  for (const { name, member, relocation, up, machine } of draft.cluster.quorum ? rows : []) {
    const there = up ? !machine.owed[ETCD] : name === starting;
    if (!there || !relocation || Object.keys(relocation.changes).length > 0) continue;
    if (sameUrls(member.peerUrls, relocation.peerUrls) || draft.report(...mayAdminister(draft.cluster))) continue;
    tryNewPeerUrls(draft, name);
    draft.add(
      updateMember,
      { host: name, peerUrls: relocation.peerUrls },
      `its peers still dial ${member.peerUrls.join(', ')}`,
    );
  }
}

/** Refuses where so many members have moved that, though all could run, they could not elect a leader. */
export function refuseIfTooManyMoved(draft: Draft): boolean {
  const { cluster } = draft;
  const { needed, voters: total } = tally(cluster);
  const rows = managedRows(cluster).filter((row) => !row.member.learner && row.verdict !== 'joining');
  const moved = byProgress(rows.filter(hasLeftItsUrl));
  const [furthest] = moved;
  if (cluster.quorum || !furthest || rows.length < needed || moved.length < 2 || canElect(rows, needed)) return false;
  const all = moved.length === total;
  // One that is behind cannot lead, so where quorum takes more than a pair, it must be the furthest that goes back.
  const anyWillDo = needed <= 2 || moved.every((row) => progressOf(row) === progressOf(furthest));
  const who = all
    ? 'Every member has moved, so none'
    : `${listed(moved.map(({ name }) => name).sort())} have moved, so none of them`;
  const fix = `Give ${anyWillDo ? 'one of them' : furthest.name} its old address back for a moment and run again, which loses nothing. Otherwise: quorate apply recover-quorum`;
  return draft.report(
    blocker('peer-unreachable', null, `${who} can find another, and peer URLs cannot be changed without quorum`, fix),
  );
}
