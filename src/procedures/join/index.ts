import type { Cluster } from '../../model/cluster/cluster.js';
import { hostRows } from '../../model/cluster/cluster.js';
import type { Advice } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { warning } from '../../model/plan.js';
import type { Draft } from '../draft.js';
import { clear } from '../intents.js';
import type { Procedure } from '../procedure.js';
import { clearHost } from '../remove/clear-host.js';
import { removeFromCluster } from '../remove/remove.js';
import { joinHosts } from './join.js';

/**
 * A learner shows in the member list that it is joining. Before 3.4 etcd has only voters, and adding a second one
 * costs quorum until it runs, so such a join is noted on the hosts.
 */
export const voterJoin: Procedure<IntentOf<'voter-join'>> = {
  kind: 'voter-join',
  fields: () => ({ host: 'text', peerUrls: 'texts' }),
  title: ({ host }) => `the join of ${host}`,
  finish: (draft, { host }) => joinHosts(draft, { hosts: [host] }, false),

  noWayBack: ({ host }, cluster) => objectionToAbandonJoin(cluster, host),

  abandon(draft, intent) {
    abandonJoin(draft, intent.host);
    clear(draft, intent, 'the join is called off');
  },
};

export function objectionToAbandonJoin(cluster: Cluster, host: string): Advice | undefined {
  if ((cluster.quorum && cluster.listed) || !hostRows(cluster, 'joining').some(({ name }) => name === host))
    return undefined;
  return {
    message: `The join of ${host} cannot be called off, as removing a member takes quorum`,
    fix: 'Go on, which brings quorum back: quorate apply',
  };
}

/** Takes out a member that was added and has yet to vote. */
export function abandonJoin(draft: Draft, host: string): void {
  const row = hostRows(draft.cluster, 'joining').find(({ name }) => name === host);
  if (!row) return;
  const reason = 'the join is called off';
  if (removeFromCluster(draft, row, reason)) clearHost(draft, host, reason);
  const fix = `Take ${host} out of the inventory, or the next apply joins it again.`;
  draft.report(warning('join-called-off', host, 'Its join is called off, but it is still wanted', fix));
}
