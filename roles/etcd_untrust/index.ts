import { caChangeProcedure } from '../../src/procedures/ca-change/index.js';
import { dropOutgoingCa } from '../../src/procedures/ca-change/untrust.js';
import type { Role } from '../role.js';

/** Ends a change of CA: nobody trusts the outgoing one any more. */
export const etcdUntrust: Role = {
  name: 'etcd_untrust',
  doneByController: true,
  procedures: [caChangeProcedure],
  plan: dropOutgoingCa,
};
