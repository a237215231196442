import { type Cluster, voters } from '../cluster/cluster.js';
import { patroniClusters, whyNotPausable } from '../cluster/patroni.js';
import type { Client } from '../facts/facts.js';
import { type Finding, warning } from '../plan.js';

/** Whether a step takes away a member that serves, or quorum. `pauses` is a host whose member is down during it. */
export function disturbsClients(before: Cluster, after: Cluster, pauses: string | undefined): boolean {
  const stays = (id: string): boolean =>
    voters(after).some((row) => row.member.id === id && row.up && row.name !== pauses);
  return before.quorum && (!after.quorum || voters(before).some((row) => row.up && !stays(row.member.id)));
}

/** What running clients ask of the operator before such a step. */
export function precautions(before: Cluster, after: Cluster, pauses: string | undefined): Finding[] {
  if (!disturbsClients(before, after, pauses)) return [];
  return before.facts.hosts
    .flatMap((machine) => machine.clients)
    .flatMap((client) => (client.active ? precautionOf(before, client) : []));
}

function precautionOf(cluster: Cluster, { precaution, patroni }: Client): Finding[] {
  if (!precaution) return [];
  if (!patroni) return [warning('platform-precaution', null, precaution.message, precaution.fix)];
  // quorate pauses Patroni itself where it can.
  const own = patroniClusters(cluster).find(({ scope }) => scope === patroni.scope);
  const why = own && !own.paused ? whyNotPausable(cluster, own) : undefined;
  if (!why) return [];
  const message = `${precaution.message}. Cluster ${patroni.scope} is not paused, as ${why}`;
  const byHand = cluster.desired.vars.etcd_pause_patroni === false && !cluster.rebuild;
  const fix = byHand ? precaution.fix : 'Afterwards, check with `patronictl list` that it has a primary.';
  return [warning('platform-precaution', null, message, fix)];
}
