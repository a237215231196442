import { managedRows } from '../../src/model/cluster.js';
import { quorumHeld } from '../../src/model/preflight/health.js';
import type { Role } from '../role.js';
import { inRestartOrder, restartOne } from '../shared/restarts.js';

/** Restarts the running members one at a time, the leader last. */
export const etcdRestart: Role = {
  name: 'etcd_restart',
  once: () => true,

  plan(draft, { hosts }) {
    if (draft.report(...quorumHeld(draft.cluster))) return;
    const running = managedRows(draft.cluster).filter((row) => hosts.includes(row.name) && row.site.etcd?.running);
    for (const host of inRestartOrder(draft, running)) restartOne(draft, host, 'the playbook asks for a restart');
  },
};
