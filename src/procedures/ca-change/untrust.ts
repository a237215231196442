import { posix } from 'node:path';
import type { Cluster } from '../../model/cluster/cluster.js';
import type { Certificate } from '../../model/facts/facts.js';
import { caChange } from '../../model/tls/ca-change.js';
import type { Party } from '../../model/tls/parties.js';
import { certsIn, clientParties, ETCD, keyBeside, loaded, parties, sharedFiles } from '../../model/tls/parties.js';
import { unique } from '../../model/words.js';
import { storeCa } from '../../steps/store-ca.js';
import { current } from '../certificates/issue.js';
import { certificateHolders } from '../certificates/leaves.js';
import { changeTrust } from '../certificates/trust-files.js';
import { restartOwedClients } from '../clients.js';
import type { Draft } from '../draft.js';
import { clear } from '../intents.js';
import { membersInRestartOrder, restartOne } from '../restart.js';
import { caHosts, everyoneWithinReach } from './begin.js';

/** The last third of a change of CA: the outgoing one is dropped. It waits until nothing presents its certificates. */
export function dropOutgoingCa(draft: Draft): void {
  const { intent, incoming } = caChange(draft.cluster) ?? {};
  if (!intent || !incoming || draft.report(...everyoneWithinReach(draft.cluster))) return;
  if (certificatesInUse(draft.cluster).some((leaf) => !leaf.signedBy.includes(incoming))) return;
  dropEverywhere(draft, intent.outgoing, 'outgoing', (party) =>
    replaceInstallersKey(draft, party, intent.outgoing, incoming),
  );
  clear(draft, intent, 'the change of CA is complete');
}

/** The certificates that members and clients present now, or would after a restart. */
export function certificatesInUse(cluster: Cluster): Certificate[] {
  return parties(cluster).flatMap((party) =>
    party.leaves.flatMap(({ cert }) =>
      unique([certsIn(party.site, cert)[0], loaded(party, cert)[0]]).flatMap(
        (each) => cluster.facts.certificates[each] ?? [],
      ),
    ),
  );
}

/** Takes CAs out of every trusted CA file, and restarts whatever has loaded them. */
export function dropEverywhere(
  draft: Draft,
  cas: string[],
  which: 'outgoing' | 'new',
  beforeMember?: (party: Party) => void,
): void {
  const drop = (party: Party): void =>
    changeTrust(draft, party, { drop: cas }, `no certificate of the ${which} CA is in use`);
  const stillAccepts = `until it restarts, it still accepts the ${which} CA`;

  for (const party of membersInRestartOrder(draft)) {
    beforeMember?.(party);
    drop(party);
    if (current(draft, party).site.owed[ETCD]) restartOne(draft, party.site.name, stillAccepts);
  }
  for (const party of clientParties(draft.cluster)) {
    drop(party);
    restartOwedClients(draft, stillAccepts, (each) => each.site.name === party.site.name);
  }
  certificateHolders(draft.cluster).forEach(drop);
}

/** The installer's next run signs with the key beside the trusted CA file, or in the `ca` directory there. */
function replaceInstallersKey(draft: Draft, { site, trustFiles }: Party, outgoing: string[], ca: string): void {
  const hasKey = draft.cluster.facts.caKeys.some((key) => key.ca === ca);
  if (!hasKey || !caHosts(draft.cluster).includes(site.name)) return;
  const own = trustFiles.filter((file) => !sharedFiles(site).includes(file));
  const apart = own
    .map((file) => posix.join(posix.dirname(file), 'ca', posix.basename(file)))
    .filter((file) => certsIn(site, file).length > 0);
  for (const { path: key } of draft.cluster.facts.caKeys.filter(
    (each) => each.host === site.name && outgoing.includes(each.ca),
  )) {
    const cert = [...own, ...apart].find((file) => keyBeside(file).includes(key));
    const paths = { key, cert: apart.find((file) => file === cert) };
    if (cert) draft.add(storeCa, { host: site.name, ca, paths }, 'where the installer looks for it');
  }
}
