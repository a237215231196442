import { present } from '../model/facts/facts.js';
import type { Intent } from '../model/facts/intent.js';
import { caChangeProcedure } from './ca-change/index.js';
import { enableTls } from './enable-tls/index.js';
import { voterJoin } from './join/index.js';
import { rehearsal } from './join/rehearsal.js';
import { kubeadmJoin } from './kubeadm-join/index.js';
import { masterInstallation } from './master-install/index.js';
import { patroniPause } from './patroni-pause/index.js';
import type { Procedure } from './procedure.js';
import { rebuild } from './rebuild/index.js';
import { raftSnapshot } from './release/raft-snapshot.js';
import { move } from './repair/move.js';
import { temporaryVoter } from './temporary-voter/index.js';

/** In the order in which they are finished or called off: each may need the ones after it to be still open. */
export const PROCEDURES: Procedure[] = [
  rebuild,
  caChangeProcedure,
  enableTls,
  voterJoin,
  kubeadmJoin,
  move,
  masterInstallation,
  raftSnapshot,
  temporaryVoter,
  rehearsal,
  patroniPause,
];

export function procedureOf({ kind }: Intent): Procedure {
  return present(
    PROCEDURES.find((each) => each.kind === kind),
    `procedure ${kind}`,
  );
}
