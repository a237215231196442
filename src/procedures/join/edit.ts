import type { Blueprint } from '../../model/cluster/blueprint.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { forcesNewCluster, peerUrlsOf } from '../../model/facts/settings.js';
import type { ConfigEdit } from '../../platforms/config/edit.js';
import { initialCluster } from './initial-cluster.js';

/** What turns a member's files into the joiner's. */
export function joinerEdit({ members }: Cluster, { name, renames, changes, settings }: Blueprint): ConfigEdit {
  return {
    renames,
    changes: {
      ...changes,
      'initial-cluster': initialCluster(members, name, peerUrlsOf(settings)),
      'initial-cluster-state': 'existing',
      ...(forcesNewCluster(settings) && { 'force-new-cluster': 'false' }),
    },
  };
}
