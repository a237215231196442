import { blueprintFor } from '../../model/cluster/blueprint.js';
import { type Cluster, rowOf } from '../../model/cluster/cluster.js';
import { present } from '../../model/facts/facts.js';
import { isBehindCommand } from '../../model/tls/company-ca.js';
import { clientDaemons, ETCD } from '../../model/tls/daemons.js';
import { leafFault, needsOf } from '../../model/tls/leaves.js';
import { signerFor } from '../../model/tls/trust.js';
import { issue } from '../certificates/issue.js';
import type { Draft } from '../draft.js';

export function isSignedByCommand(cluster: Cluster): boolean {
  const signer = signerFor(cluster, 'peer');
  return signer !== undefined && isBehindCommand(cluster, signer.fingerprint);
}

/** kubeadm keeps the etcd certificates that it finds on a joiner, and needs no key of that CA if it finds them all. */
export function supplyFromSigner(draft: Draft, host: string, model: string): void {
  const { cluster } = draft;
  if (!isSignedByCommand(cluster)) return;
  const row = rowOf(cluster, host);
  const ofApiServer = clientDaemons(cluster)
    .filter(({ machine, client }) => machine.name === model && client?.platform === 'kube-apiserver-pod')
    .flatMap((daemon) => needsOf(cluster, daemon));
  const needs = [...present(blueprintFor(cluster, row), `model for ${host}`).needs, ...ofApiServer];
  const due = needs.filter((need) => leafFault(cluster, row.machine, need));
  issue(draft, host, ETCD, due, "kubeadm cannot sign them, as the CA's key is behind etcd_sign_command");
}
