import { blocker, warning } from '../../src/model/plan.js';
import { caChange } from '../../src/model/tls/ca-change.js';
import { givenCas } from '../../src/model/tls/company-ca.js';
import { isOnGivenCa } from '../../src/procedures/ca-change/adopt.js';
import { beginCaChange, storeNewCa, usesTls } from '../../src/procedures/ca-change/begin.js';
import { caChangeProcedure } from '../../src/procedures/ca-change/index.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Replaces the CA, with a new one or with that of etcd_ca_file. If a change is under way, it is that one which is finished. */
export const etcdNewCa: Role = {
  name: 'etcd_new_ca',
  phase: 'Make a new CA',
  job: 'certificates',
  once: () => true,
  procedures: [caChangeProcedure, temporaryVoter],

  plan(draft) {
    const change = caChange(draft.cluster);
    const [given] = givenCas(draft.cluster.facts);
    if (!change && isOnGivenCa(draft.cluster) && usesTls(draft.cluster).length === 0) {
      const fix = 'For new certificates from it: quorate apply redeploy-certificates';
      draft.report(warning('ca-in-place', null, 'The cluster is already on the CA in etcd_ca_file', fix));
    } else if (change?.incoming && given && given !== change.incoming) {
      const fix =
        'Finish that change first, without etcd_ca_file: quorate apply\n    Or call it off: quorate apply abandon';
      draft.report(blocker('ca-file', null, 'A change to another CA than the one in etcd_ca_file is unfinished', fix));
    } else if (!change) beginCaChange(draft, 'the playbook asks for a new CA', { asked: true });
    else if (!change.incoming) storeNewCa(draft, change.intent, { asked: true });
  },
};
