import type { Cluster } from '../../src/model/cluster/cluster.js';
import { type Finding, warning } from '../../src/model/plan.js';
import { caChange } from '../../src/model/tls/ca-change.js';
import { givenCas, makesNoCa } from '../../src/model/tls/company-ca.js';
import { isOnGivenCa } from '../../src/procedures/ca-change/adopt.js';
import { beginCaChange, storeNewCa, usesTls } from '../../src/procedures/ca-change/begin.js';
import { caChangeProcedure } from '../../src/procedures/ca-change/index.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import type { Role } from '../role.js';

/** Replaces the CA, with a new one or with that of etcd_ca_file. If a change is under way, it is finished, unless that file names another CA. */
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
      const message =
        'A change to another CA is unfinished. This plan drops that CA too, and moves to the one in etcd_ca_file';
      draft.report(warning('ca-file', null, message, 'To finish the earlier change instead, leave etcd_ca_file out.'));
      beginCaChange(draft, 'the playbook asks for another CA than the unfinished change', { asked: true });
    } else if (!change) {
      draft.report(...keyWithoutItsCa(draft.cluster));
      beginCaChange(draft, 'the playbook asks for a new CA', { asked: true });
    } else if (!change.incoming) storeNewCa(draft, change.intent, { asked: true });
  },
};

/** The key is then likely to be that of a company's CA, whose certificate the operator forgot to name. */
function keyWithoutItsCa(cluster: Cluster): Finding[] {
  const keyFile = cluster.desired.vars.etcd_ca_key_file;
  if (!keyFile || makesNoCa(cluster) || cluster.facts.caKeys.some(({ host }) => host === null)) return [];
  const message = `etcd_ca_key_file ${keyFile} is not the key of a CA on the hosts. It is not used, and quorate makes a CA of its own`;
  return [warning('ca-key-wrong', null, message, "To move to that key's CA, add -e etcd_ca_file=FILE")];
}
