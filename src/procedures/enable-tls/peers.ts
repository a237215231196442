// The moment at which a member's peer URL in the list goes from http to https.
import { type HostRow, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { leavesOf, trustFileOf } from '../../model/facts/settings.js';
import { sameUrls } from '../../model/facts/urls.js';
import { isPlain, secured } from '../../model/tls/plain.js';
import { type Dialler, tryHandshakes } from '../../steps/try-handshakes.js';
import type { Draft } from '../draft.js';

/** Whether a member's config differs from the list only by https for http. Its addresses are then as they were. */
export function onlyGainsTls({ member, relocation }: HostRow): boolean {
  if (!member?.peerUrls.some(isPlain) || !relocation || Object.keys(relocation.changes).length > 0) return false;
  return sameUrls(secured(member.peerUrls), relocation.peerUrls);
}

/** A member works as long as it can dial its peers, which would hide that they cannot dial it until the next one changes. */
export function tryNewPeerUrls(draft: Draft, host: string): void {
  const row = rowOf(draft.cluster, host);
  if (!row.up || !row.relocation || !onlyGainsTls(row)) return;
  const diallers = managedRows(draft.cluster)
    .filter(({ name, up }) => up && name !== host)
    .flatMap(({ name, machine }): Dialler[] => {
      const settings = machine.etcd?.settings ?? {};
      const leaf = leavesOf(settings).findLast(({ use }) => use === 'peer');
      return leaf
        ? [{ from: name, caFile: trustFileOf(settings, 'peer'), certFile: leaf.cert, keyFile: leaf.key }]
        : [];
    });
  if (diallers.length > 0)
    draft.add(tryHandshakes, { host, diallers, urls: row.relocation.peerUrls }, 'before its peers depend on it');
}
