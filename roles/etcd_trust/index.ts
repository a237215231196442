import { beginIfNoCaCanSign } from '../../src/procedures/ca-change/begin.js';
import { caChangeProcedure } from '../../src/procedures/ca-change/index.js';
import { trustNewCa } from '../../src/procedures/ca-change/trust.js';
import { PHASES } from '../../src/procedures/phases.js';
import type { ForJoins, Role } from '../role.js';
import { BOOLEAN, FOR_JOINS, scopeOf } from '../role.js';

/** Everyone trusts the new CA of a change. It begins one if no CA can sign what is needed. */
export const etcdTrust: Role<ForJoins & { for_renewal: boolean }> = {
  name: 'etcd_trust',
  phase: PHASES.trust,
  variables: { ...FOR_JOINS, for_renewal: BOOLEAN },
  doneByController: true,
  procedures: [caChangeProcedure],

  plan(draft, use) {
    beginIfNoCaCanSign(draft, scopeOf(use), use.vars.for_renewal);
    trustNewCa(draft);
  },
};
