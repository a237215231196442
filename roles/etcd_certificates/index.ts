import { warning } from '../../src/model/plan.js';
import { leafProblem } from '../../src/model/tls/leaves.js';
import { caChange, daysLeft, issuers } from '../../src/model/tls/trust.js';
import { renewDays } from '../../src/procedures/certificates/issue.js';
import { equipAll } from '../../src/procedures/certificates/leaves.js';
import { FOR_JOINS, type ForJoins, outOfScope } from '../../src/procedures/join/scope.js';
import type { Role } from '../role.js';

/** Replaces leaves that are wrong, near their expiry or from an outgoing CA. etcd needs no restart for that. */
export const etcdCertificates: Role<ForJoins> = {
  name: 'etcd_certificates',
  variables: FOR_JOINS,

  plan(draft, { vars, hosts }) {
    const changing = caChange(draft.cluster) !== undefined;
    if (!changing && outOfScope(draft.cluster, vars)) return;
    const days = vars.only_for_joins ? 0 : renewDays(draft.cluster);
    equipAll(draft, hosts, ({ site }, need) => leafProblem(draft.cluster, site, need, days), changing);

    const { facts } = draft.cluster;
    const cas = issuers(draft.cluster).flatMap((ca) => facts.certificates[ca] ?? []);
    if (!changing && cas.length > 0 && cas.every((ca) => daysLeft(facts, ca) < days)) {
      draft.report(
        warning(
          null,
          `The CA expires on ${cas[0]?.notAfter.slice(0, 10)}`,
          'Replace it before then: quorate apply redeploy-ca',
        ),
      );
    }
  },
};
