import { rebuildOf } from '../../src/model/cluster/membership.js';
import { record } from '../../src/procedures/intents.js';
import { fenceAll, notOursToFence } from '../../src/procedures/rebuild/fence.js';
import { forceNewCluster } from '../../src/steps/force-new-cluster.js';
import { foundCluster } from '../../src/steps/found-cluster.js';
import { installRestoredData } from '../../src/steps/install-restored-data.js';
import type { Role } from '../role.js';

const FENCE = 'an old member must not serve beside the new cluster';

/** Gives the seed of a bootstrap, restore or forced cluster its data. From there on it is a cluster like any other. */
export const etcdRebuild: Role = {
  name: 'etcd_rebuild',
  tolerant: true,

  plan(draft) {
    const { intent, clusterId } = rebuildOf(draft.cluster.facts) ?? {};
    if (!intent || clusterId) return;
    const { host } = intent;
    const reason = `it is the seed of the ${intent.job}`;
    if (intent.job === 'bootstrap') {
      draft.add(foundCluster, { host }, reason);
    } else if (draft.report(...notOursToFence(draft.cluster))) {
      return;
    } else if (intent.job === 'restore') {
      fenceAll(draft, FENCE);
      draft.add(installRestoredData, { host }, reason);
    } else {
      fenceAll(draft, FENCE, host);
      draft.add(forceNewCluster, { host }, reason);
      record(draft, { ...intent, forced: true }, [host], 'forcing it again would evict the members that join next');
    }
  },
};
