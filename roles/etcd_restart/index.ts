import { quorumFindings } from '../../src/model/checks/health.js';
import { managedRows } from '../../src/model/cluster/cluster.js';
import { inRestartOrder, restartOne } from '../../src/procedures/restart.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Restarts the running members one at a time, the leader last. */
export const etcdRestart: Role = {
  name: 'etcd_restart',
  phase: 'Restart the members',
  obeysLimit: true,
  job: 'restart',
  procedures: [temporaryVoter],
  once: () => true,

  plan(draft, { hosts }) {
    if (draft.report(...quorumFindings(draft.cluster))) return;
    const running = managedRows(draft.cluster).filter((row) => hosts.includes(row.name) && row.machine.etcd?.running);
    for (const host of inRestartOrder(draft, running)) restartOne(draft, host, 'the playbook asks for a restart');
  },
};
