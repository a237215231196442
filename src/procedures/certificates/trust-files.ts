import type { Cluster } from '../../model/cluster/cluster.js';
import { caChange } from '../../model/tls/ca-change.js';
import { certsIn, clientParty, ETCD, memberParty, type Party } from '../../model/tls/parties.js';
import { issuers, trustedFor } from '../../model/tls/trust.js';
import { unique } from '../../model/words.js';
import { writeTrust } from '../../steps/write-trust.js';
import type { Draft } from '../draft.js';
import { current, unshare } from './issue.js';

/** Changes the CAs in a party's trusted CA files, where they are not as asked. */
export function changeTrust(
  draft: Draft,
  stale: Party,
  change: { add?: string[]; drop?: string[] },
  reason: string,
): void {
  const { add = [], drop = [] } = change;
  const differing = ({ site, trustFiles }: Party): string[] =>
    trustFiles.filter(
      (path) =>
        add.some((ca) => !certsIn(site, path).includes(ca)) || drop.some((ca) => certsIn(site, path).includes(ca)),
    );
  unshare(draft, stale, differing(current(draft, stale)));
  const party = current(draft, stale);
  const { site } = party;
  const files = differing(party);
  const readers = [memberParty(site), ...site.clients.map((client) => clientParty(site, client))];
  const services = unique(
    [party, ...readers.filter((each) => each.trustFiles.some((path) => files.includes(path)))].map(
      (each) => each.service,
    ),
  );
  if (files.length > 0) draft.add(writeTrust, { host: site.name, services, files, add, drop }, reason);
}

/** The CAs that a client lacks to accept the members, now and after a change of CA. */
export function lackingCas(cluster: Cluster, party: Party): string[] {
  if (party.service === ETCD) return [];
  const held = party.trustFiles.flatMap((path) => certsIn(party.site, path));
  const signers = issuers(cluster, 'server');
  const inUse = signers.some((ca) => held.includes(ca))
    ? []
    : trustedFor(cluster, 'server').filter((ca) => signers.includes(ca));
  return unique([caChange(cluster)?.incoming, ...inUse]).filter((ca) => !held.includes(ca));
}
