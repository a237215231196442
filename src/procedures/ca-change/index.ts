import type { Cluster } from '../../model/cluster/cluster.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { caChange, casOnFile } from '../../model/tls/ca-change.js';
import { incomingCas } from '../../model/tls/company-ca.js';
import { daemons } from '../../model/tls/daemons.js';
import { issuers } from '../../model/tls/trust.js';
import { listed } from '../../model/words.js';
import { supplyCaDirectory } from '../certificates/ca-directory.js';
import { renewDueCertificates } from '../certificates/leaves.js';
import { configureClients } from '../clients.js';
import type { Draft, Scope } from '../draft.js';
import { everywhere } from '../draft.js';
import { clear } from '../intents.js';
import { inPhase, PHASES } from '../phases.js';
import type { Procedure } from '../procedure.js';
import { repairMembers } from '../repair/repair.js';
import { beginIfNoCaCanSign, everyoneWithinReach } from './begin.js';
import { risksOfCaChange } from './risks.js';
import { trustNewCa } from './trust.js';
import { certificatesInUse, dropEverywhere, dropOutgoingCa } from './untrust.js';

/** Replaces the CA with no moment at which two daemons refuse each other: trust both, swap the certificates, drop the old. */
export const caChangeProcedure: Procedure<IntentOf<'ca-change'>> = {
  kind: 'ca-change',
  fields: () => ({ incoming: 'text', outgoing: 'texts' }),
  title: () => 'a change of CA',
  risks: risksOfCaChange,
  finish: finishCaChange,

  doubt: (intent, cluster) =>
    intent.incoming === caChange(cluster)?.intent.incoming ? undefined : "the members' trusted CAs do not bear it out",

  noWayBack(_, cluster) {
    const incoming = caChange(cluster)?.incoming;
    const why = incoming && whyNoWayBack(cluster, incoming);
    return why ? { message: `The change of CA cannot be called off: ${why}`, fix: 'Go on: quorate apply' } : undefined;
  },

  abandon(draft, intent) {
    // A root that came with the new CA may stand above the present one too.
    const added = incomingCas(draft.cluster).filter((ca) => !issuers(draft.cluster).includes(ca));
    if (added.length > 0) dropEverywhere(draft, added, 'new');
    clear(draft, intent, 'the change of CA is called off');
  },
};

function finishCaChange(draft: Draft): void {
  const scope = everywhere(draft.cluster);
  repairUnderASigningCa(draft, scope);
  configureClients(inPhase(draft, PHASES.clients), scope);
  dropOutgoingCa(inPhase(draft, PHASES.untrust));
  supplyCaDirectory(draft);
}

/** Brings back members whose certificates must be issued anew, under a new CA if no present one can sign them. */
export function repairUnderASigningCa(draft: Draft, scope: Scope): void {
  repairMembers(inPhase(draft, PHASES.repair), scope);
  beginIfNoCaCanSign(inPhase(draft, PHASES.trust), scope, false);
  trustNewCa(inPhase(draft, PHASES.trust));
  renewDueCertificates(inPhase(draft, PHASES.certificates), scope);
  repairMembers(inPhase(draft, PHASES.repair), scope);
}

function whyNoWayBack(cluster: Cluster, incoming: string): string | undefined {
  if (certificatesInUse(cluster).some((leaf) => leaf.signedBy.includes(incoming)))
    return 'certificates of the new CA are already in use';
  // The first of those is issued only once everyone trusts the new CA.
  const hidden = everyoneWithinReach(cluster).flatMap(({ severity, host }) =>
    severity === 'blocker' && host ? [host] : [],
  );
  if (hidden.length > 0 && daemons(cluster).every((daemon) => casOnFile(daemon).includes(incoming)))
    return `${listed(hidden)} cannot be looked at, and may already use a certificate of the new CA`;
  return undefined;
}
