import { hostRows } from '../../model/cluster/cluster.js';
import { knowsOldAddress } from '../../model/cluster/endpoints.js';
import { intents } from '../../model/cluster/intents.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { clientDaemons } from '../../model/tls/daemons.js';
import { configureClients } from '../clients.js';
import type { Draft } from '../draft.js';
import { everywhere } from '../draft.js';
import { clear } from '../intents.js';
import type { Procedure } from '../procedure.js';
import { repairMembers } from './repair.js';

/** A member's change of address. The intent keeps its old URLs, by which clients still know it. */
export const move: Procedure<IntentOf<'move'>> = {
  kind: 'move',
  fields: () => ({ host: 'text', peerUrls: 'texts', clientUrls: 'texts' }),
  title: ({ host }) => `the move of ${host} to a new address`,

  finish(draft, { host }) {
    repairMembers(draft, { hosts: [host] });
    configureClients(draft, everywhere(draft.cluster));
    clearFinishedMoves(draft);
  },

  noWayBack: ({ host }) => ({
    message: `The move of ${host} cannot be called off: the host has its new address, and members and clients must follow`,
    fix: 'Go on: quorate apply',
  }),
};

export function clearFinishedMoves(draft: Draft): void {
  const moving = hostRows(draft.cluster, 'moved').map((row) => row.name);
  for (const intent of intents(draft.cluster, 'move')) {
    // Without the intent, an old endpoint could not be told from a load balancer's.
    const awaited = clientDaemons(draft.cluster).some((daemon) => knowsOldAddress(draft.cluster, daemon, intent.host));
    if (!moving.includes(intent.host) && !awaited) clear(draft, intent, 'the move is complete');
  }
}
