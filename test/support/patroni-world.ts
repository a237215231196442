// A cluster whose clients stand for two Patroni nodes. The first runs the primary.
import type { Cluster } from '../../src/model/cluster/cluster.js';
import type { PatroniState } from '../../src/model/facts/patroni.js';
import { changed, clusterOf } from './midway.js';
import type { Spec } from './world.js';

export function patroniWorld(spec: Spec = {}, nodes = ['master-1', 'master-2']): Cluster {
  return changed(clusterOf({ ...spec, masters: nodes }), (host) => {
    for (const [i, name] of nodes.entries()) {
      const state = { paused: false, primary: i === 0, postgresRuns: true, hasLeader: true, reachesEtcd: true };
      const precaution = { message: 'Patroni may demote its primary', fix: 'Run patronictl pause.' };
      Object.assign(host(name).clients[0], { precaution, patroni: { scope: 'main', state } });
    }
  });
}

export function withState(cluster: Cluster, state: Partial<PatroniState>, only?: string): Cluster {
  return changed(cluster, (_, { hosts }) => {
    for (const { name, clients } of hosts)
      for (const { patroni } of clients) if (name === (only ?? name)) Object.assign(patroni.state, state);
  });
}
