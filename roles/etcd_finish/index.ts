import { leftUnwell, quorumFindings } from '../../src/model/checks/health.js';
import { ownerOf } from '../../src/owners/index.js';
import type { Role } from '../role.js';

/** Takes away what the work needed, and says what is still wrong. */
export const etcdFinish: Role = {
  name: 'etcd_finish',
  phase: 'Clean up',
  obeysLimit: true,

  plan(draft) {
    const { cluster } = draft;
    // Tidying up may write to any host, so under --limit it waits for another run.
    if (cluster.desired.limit) draft.report(...quorumFindings(cluster), ...leftUnwell(cluster));
    else ownerOf(cluster).finish(draft);
  },
};
