import type { HostRow } from '../../model/cluster/cluster.js';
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

  abandon(draft, intent) {
    const row = hostRows(draft.cluster, 'joining').find(({ name }) => name === intent.host);
    const objection = row && abandonJoin(draft, row);
    if (!objection) clear(draft, intent, 'the join is called off');
    return objection;
  },
};

/** Takes out a member that was added and has yet to vote. */
export function abandonJoin(draft: Draft, row: HostRow): Advice | undefined {
  if (!draft.cluster.quorum || !draft.cluster.listed) {
    return {
      message: `The join of ${row.name} cannot be called off, as removing a member takes quorum`,
      fix: 'Go on, which brings quorum back: quorate apply',
    };
  }
  const reason = 'the join is called off';
  if (removeFromCluster(draft, row, reason)) clearHost(draft, row.name, reason);
  const fix = `Take ${row.name} out of the inventory, or the next apply joins it again.`;
  draft.report(warning(row.name, 'Its join is called off, but it is still wanted', fix));
  return undefined;
}
