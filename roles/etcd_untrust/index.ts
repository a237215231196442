import { caChangeProcedure } from '../../src/procedures/ca-change/index.js';
import { dropOutgoingCa } from '../../src/procedures/ca-change/untrust.js';
import { PHASES } from '../../src/procedures/phases.js';
import type { Role } from '../role.js';

/** Ends a change of CA: nobody trusts the outgoing one any more. */
export const etcdUntrust: Role = {
  name: 'etcd_untrust',
  phase: PHASES.untrust,
  doneByController: true,
  procedures: [caChangeProcedure],
  plan: dropOutgoingCa,
};
