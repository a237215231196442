import { rebuildOf } from '../../src/model/cluster/membership.js';
import { clientParties } from '../../src/model/tls/parties.js';
import { clear } from '../../src/procedures/intents.js';
import { restartAClient } from '../../src/procedures/restart.js';
import type { Role } from '../role.js';

/** Ends a bootstrap, a restore or a forced cluster. */
export const etcdRebuilt: Role = {
  name: 'etcd_rebuilt',

  plan(draft) {
    const { intent } = rebuildOf(draft.cluster.facts) ?? {};
    if (!intent || !draft.cluster.quorum) return;
    if (intent.job === 'restore' && !intent.bumped) {
      for (const party of clientParties(draft.cluster).filter((each) => each.running)) {
        restartAClient(draft, party, 'the revision has gone back, so its caches and watches are wrong');
      }
    }
    clear(draft, intent, `the ${intent.job} is complete`);
  },
};
