import { rowOf } from '../../model/cluster/cluster.js';
import { caChange, casOnFile } from '../../model/tls/ca-change.js';
import { incomingCas } from '../../model/tls/company-ca.js';
import type { Daemon } from '../../model/tls/daemons.js';
import { asRestarted, clientDaemons, loaded } from '../../model/tls/daemons.js';
import { inDate, isRefusedByAPeer, isShutOut } from '../../model/tls/trust.js';
import { current, unshare } from '../certificates/issue.js';
import { certificateHolders } from '../certificates/leaves.js';
import { changeTrust } from '../certificates/trust-files.js';
import { restartIfOwed, restartOwedClients } from '../clients.js';
import type { Draft } from '../draft.js';
import { membersInRestartOrder, restartOne } from '../restart.js';
import { everyoneWithinReach, storeNewCa } from './begin.js';

/** The first third of a change of CA: everyone trusts the new one beside the old. */
export function trustNewCa(draft: Draft): void {
  const change = caChange(draft.cluster);
  if (!change || draft.report(...everyoneWithinReach(draft.cluster))) return;
  const ca = storeNewCa(draft, change.intent);
  if (!ca) return;

  for (const daemon of membersInRestartOrder(draft)) {
    const host = daemon.machine.name;
    addToTrust(draft, daemon, ca);
    // One that has moved and is down is started by its repair.
    const { verdict, up } = rowOf(draft.cluster, host);
    if (mustRestartFor(draft, daemon, ca) && (verdict !== 'moved' || up))
      restartOne(draft, host, 'etcd reads its trusted CAs only at its start');
  }
  for (const daemon of clientDaemons(draft.cluster)) {
    addToTrust(draft, daemon, ca);
    if (mustRestartFor(draft, daemon, ca)) restartIfOwed(draft, daemon, 'it reads its trusted CAs only at its start');
  }
  for (const daemon of certificateHolders(draft.cluster)) {
    if (daemon.trustFiles.every((file) => daemon.machine.pki[file])) addToTrust(draft, daemon, ca);
  }
}

/** Where there was no quorum when the new CA was trusted, the clients could not restart then. They do once it is back. */
export function restartClientsForNewCa(draft: Draft): void {
  const ca = caChange(draft.cluster)?.incoming;
  if (!ca) return;
  const waiting = (daemon: Daemon): boolean =>
    casOnFile(daemon).includes(ca) &&
    daemon.trustFiles.some((file) => loaded(daemon, file).length > 0 && !loaded(daemon, file).includes(ca)) &&
    !isShutOut(draft.cluster, asRestarted(daemon));
  restartOwedClients(draft, 'it reads its trusted CAs only at its start', waiting);
}

function addToTrust(draft: Draft, daemon: Daemon, ca: string): void {
  if (daemon.trustFiles.some((file) => !loaded(daemon, file).includes(ca)))
    unshare(draft, daemon, [...daemon.trustFiles, ...daemon.leaves.flatMap((leaf) => [leaf.cert, leaf.key])]);
  changeTrust(
    draft,
    daemon,
    { add: incomingCas(draft.cluster) },
    'the new CA must be trusted before anything presents its certificates',
  );
}

/** Nobody can connect under a CA that has expired, so that restart waits until the certificates are new as well. */
function mustRestartFor(draft: Draft, earlier: Daemon, ca: string): boolean {
  const { facts } = draft.cluster;
  const daemon = current(draft, earlier);
  const lacksIt = (held: string[]): boolean =>
    !held.includes(ca) && held.some((each) => inDate(facts, facts.certificates[each]));
  // Nor would one come back whose own certificate the members refuse.
  const refused = daemon.client
    ? isShutOut(draft.cluster, asRestarted(daemon))
    : isRefusedByAPeer(draft.cluster, daemon);
  return daemon.running && !refused && daemon.trustFiles.some((file) => lacksIt(loaded(daemon, file)));
}
