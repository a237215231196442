import { hostRows } from '../../src/model/cluster/cluster.js';
import { warning } from '../../src/model/plan.js';
import { retire, retiredInOrder } from '../../src/procedures/remove/remove.js';
import type { Role } from '../role.js';

/** Removes, stops and disables retired members: those that are down first, and the leader last. */
export const etcdRetire: Role = {
  name: 'etcd_retire',

  plan(draft, { hosts }) {
    const rows = hostRows(draft.cluster).filter((row) => hosts.includes(row.name));
    // With a list that is only presumed, it may have been removed already.
    for (const name of draft.cluster.listed ? retiredInOrder(draft, hosts) : []) retire(draft, name);
    for (const { name } of rows.filter((row) => row.host.broken && !row.host.wanted && row.verdict === 'healthy')) {
      draft.report(
        warning(
          name,
          'It is in broken_etcd, but is healthy, so it stays',
          'To remove it all the same, list it under [retired_etcd].',
        ),
      );
    }
  },
};
