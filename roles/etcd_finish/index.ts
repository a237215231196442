import { leftUnwell, quorumHeld } from '../../src/model/checks/health.js';
import { hostRows } from '../../src/model/cluster/cluster.js';
import { intents } from '../../src/model/facts/intent.js';
import { caChange } from '../../src/model/tls/trust.js';
import { clear } from '../../src/procedures/intents.js';
import { removeTemporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Takes away what the work needed, and says what is still wrong. */
export const etcdFinish: Role = {
  name: 'etcd_finish',

  plan(draft) {
    if (draft.report(...quorumHeld(draft.cluster), ...leftUnwell(draft.cluster))) return;
    const change = caChange(draft.cluster);
    if (!change) removeTemporaryVoter(draft, 'its work is done');
    const moving = hostRows(draft.cluster, 'moved').map((row) => row.name);
    const { facts } = draft.cluster;
    for (const intent of intents(facts, 'move'))
      if (!moving.includes(intent.host)) clear(draft, intent, 'the move is complete');
    for (const intent of intents(facts, 'ca-change'))
      if (intent.incoming !== change?.intent.incoming) clear(draft, intent, 'a later change has overtaken it');
  },
};
