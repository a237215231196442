// The Patroni clusters that keep their leader key in this etcd.

import type { PatroniAddress, PatroniState } from '../facts/patroni.js';
import { clientDaemons } from '../tls/daemons.js';
import { unique } from '../words.js';
import { alarmsOf, type Cluster } from './cluster.js';

export interface PatroniCluster {
  scope: string;
  /** The nodes that run, on hosts that are within reach. */
  nodes: (PatroniAddress & { state?: PatroniState })[];
  paused: boolean;
}

export function patroniClusters(cluster: Cluster): PatroniCluster[] {
  const running = clientDaemons(cluster)
    .filter(({ client }) => client?.patroni)
    .flatMap(({ machine, client }) =>
      client?.patroni && client.active ? [{ host: machine.name, client: client.name, ...client.patroni }] : [],
    );
  return unique(running.map(({ scope }) => scope)).map((scope) => {
    const nodes = running.filter((node) => node.scope === scope);
    const known = nodes.flatMap(({ state }) => (state?.reachesEtcd ? [state] : []));
    return {
      scope,
      nodes,
      paused: known.length > 0 && known.every(({ paused }) => paused),
    };
  });
}

export function addressesOf({ nodes }: PatroniCluster): PatroniAddress[] {
  return nodes.map(({ host, client }) => ({ host, client }));
}

/** Completes "It is not paused, as ...". Patroni keeps the pause in etcd, so it must be able to write there. */
export function whyNotPausable(cluster: Cluster, { nodes }: PatroniCluster): string | undefined {
  if (cluster.desired.vars.etcd_pause_patroni === false) return 'etcd_pause_patroni is false';
  if (cluster.rebuild) return 'the cluster that holds its config is being replaced';
  if (alarmsOf(cluster).length > 0) return 'etcd takes no write under an alarm';
  if (nodes.every(({ state }) => state && !state.reachesEtcd)) return 'none of its nodes reaches etcd';
  if (nodes.some(({ state }) => state?.reachesEtcd && !state.hasLeader))
    return 'it has no leader, and a pause would keep it from choosing one';
  return undefined;
}

/** True also where the node on this host does not say. */
export function mayRunPrimary({ nodes }: PatroniCluster, host: string): boolean {
  return nodes.some((node) => node.host === host && (node.state?.primary ?? true));
}
