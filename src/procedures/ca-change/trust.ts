import { rowOf } from '../../model/cluster/cluster.js';
import { caChange, casOnFile } from '../../model/tls/ca-change.js';
import type { Party } from '../../model/tls/parties.js';
import { asRestarted, clientParties, isSameParty, loaded } from '../../model/tls/parties.js';
import { inDate, isRefusedByAPeer, isShutOut } from '../../model/tls/trust.js';
import { current, unshare } from '../certificates/issue.js';
import { certificateHolders } from '../certificates/leaves.js';
import { changeTrust } from '../certificates/trust-files.js';
import { restartOwedClients } from '../clients.js';
import type { Draft } from '../draft.js';
import { membersInRestartOrder, restartOne } from '../restart.js';
import { everyoneWithinReach, storeNewCa } from './begin.js';

/** The first third of a change of CA: everyone trusts the new one beside the old. */
export function trustNewCa(draft: Draft): void {
  const change = caChange(draft.cluster);
  if (!change || draft.report(...everyoneWithinReach(draft.cluster))) return;
  const ca = storeNewCa(draft, change.intent);
  if (!ca) return;

  for (const party of membersInRestartOrder(draft)) {
    const host = party.site.name;
    addToTrust(draft, party, ca);
    // One that has moved and is down is started by its repair.
    const { verdict, up } = rowOf(draft.cluster, host);
    if (mustRestartFor(draft, party, ca) && (verdict !== 'moved' || up))
      restartOne(draft, host, 'etcd reads its trusted CAs only at its start');
  }
  for (const party of clientParties(draft.cluster)) {
    addToTrust(draft, party, ca);
    if (mustRestartFor(draft, party, ca))
      restartOwedClients(draft, 'it reads its trusted CAs only at its start', (each) => isSameParty(each, party));
  }
  for (const party of certificateHolders(draft.cluster)) {
    if (party.trustFiles.every((file) => party.site.pki[file])) addToTrust(draft, party, ca);
  }
}

/** Where there was no quorum when the new CA was trusted, the clients could not restart then. They do once it is back. */
export function restartClientsForNewCa(draft: Draft): void {
  const ca = caChange(draft.cluster)?.incoming;
  if (!ca) return;
  const waiting = (party: Party): boolean =>
    casOnFile(party).includes(ca) &&
    party.trustFiles.some((file) => loaded(party, file).length > 0 && !loaded(party, file).includes(ca)) &&
    !isShutOut(draft.cluster, asRestarted(party));
  restartOwedClients(draft, 'it reads its trusted CAs only at its start', waiting);
}

function addToTrust(draft: Draft, party: Party, ca: string): void {
  if (party.trustFiles.some((file) => !loaded(party, file).includes(ca)))
    unshare(draft, party, [...party.trustFiles, ...party.leaves.flatMap((leaf) => [leaf.cert, leaf.key])]);
  changeTrust(draft, party, { add: [ca] }, 'the new CA must be trusted before anything presents its certificates');
}

/** Nobody can connect under a CA that has expired, so that restart waits until the certificates are new as well. */
function mustRestartFor(draft: Draft, earlier: Party, ca: string): boolean {
  const { facts } = draft.cluster;
  const party = current(draft, earlier);
  const lacksIt = (held: string[]): boolean =>
    !held.includes(ca) && held.some((each) => inDate(facts, facts.certificates[each]));
  // Nor would one come back whose own certificate the members refuse.
  const refused = party.client ? isShutOut(draft.cluster, asRestarted(party)) : isRefusedByAPeer(draft.cluster, party);
  return party.running && !refused && party.trustFiles.some((file) => lacksIt(loaded(party, file)));
}
