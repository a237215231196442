import type { Cluster } from '../model/cluster/cluster.js';
import type { PlannedStep } from '../model/plan.js';
import { isBehindCommand } from '../model/tls/company-ca.js';
import { count } from '../model/words.js';
import { stepKind } from '../planner/step-kinds.js';
import { renewDays } from '../procedures/certificates/issue.js';
import { advance } from '../steps/advance.js';
import { type IssueCertificates, issueCertificates, orderKey } from '../steps/issue-certificates.js';
import type { SignedAhead } from '../steps/step.js';

/**
 * Gets and checks every certificate that the plan needs from etcd_sign_command, before its first step. A signer that
 * failed halfway through a run would leave the cluster between two CAs. The keys stay in memory.
 */
export async function signAhead(
  steps: PlannedStep[],
  start: Cluster,
  notice?: (text: string) => void,
): Promise<SignedAhead> {
  const signed: SignedAhead = { pairs: new Map(), cas: new Map() };
  if (!start.desired.vars.etcd_sign_command) return signed;
  const { signByCommand } = await import('../steps/support/signer.js');
  let cluster = start;
  for (const { kind, params } of steps) {
    const { host, orders = [], days } = (kind === issueCertificates.kind ? params : {}) as IssueCertificates;
    for (const order of orders.filter(({ from, ca }) => !from && isBehindCommand(cluster, ca))) {
      const { ca, request } = order;
      if (signed.pairs.size === 0) notice?.('Asking etcd_sign_command for the certificates of this plan');
      const caPem = cluster.facts.certificates[ca]?.pem ?? signed.cas.get(ca);
      const wanted = { holder: host, request, days, renewDays: renewDays(cluster), ca, caPem };
      const { issuer, ...pair } = await signByCommand(cluster, wanted);
      if (!caPem) signed.cas.set(ca, issuer);
      signed.pairs.set(orderKey(host, order), pair);
    }
    cluster = advance(cluster, stepKind(kind), params);
  }
  if (signed.pairs.size > 0) notice?.(`Got and checked ${count(signed.pairs.size, 'certificate')}`);
  return signed;
}
