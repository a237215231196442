import { QuorateError } from '../../model/errors.js';
import { listed } from '../../model/words.js';
import { describeCertificate } from '../../pki/inspect.js';
import { GiveUp } from '../../remote/poll.js';
import type { StepKind } from '../../steps/step.js';
import { startTimeoutMs } from '../../steps/support/await-member.js';
import { waitForController } from '../wait.js';
import type { CsrObject, NodeObject } from './csr.js';
import { NAMESPACE, Oc } from './oc.js';
import type { EtcdConfig } from './override.js';
import { CONFIG, changeDetails, detailsOf } from './override.js';

export const SEE_OPERATOR =
  'See what the operator says (oc get clusteroperator etcd; oc logs -n openshift-etcd-operator deployment/etcd-operator), then run again.';

/** In start timeouts. A rollout restarts each member in turn, and the signer looks at least once a minute. */
const ROLLOUT_PATIENCE = 30;
const SIGNER_PATIENCE = 2;

/** A host of the inventory, with its Node's name and address. */
export interface OnNode {
  host: string;
  node: string;
  address: string;
}

export function secretsOf(node: string): string[] {
  return ['peer', 'serving', 'serving-metrics'].map((use) => `etcd-${use}-${node}`);
}

/** Those of a node's secrets that are missing or lack its address. Their keys never leave `oc`. */
export async function staleSecrets(oc: Oc, node: string, address: string): Promise<string[]> {
  const names = secretsOf(node);
  const columns = String.raw`custom-columns=NAME:.metadata.name,CERT:.data.tls\.crt`;
  const text = await oc.must('read secrets', ['get', 'secret', ...names, '--ignore-not-found', '-o', columns]);
  const good = text.split('\n').flatMap((line) => {
    const [name = '', cert = ''] = line.split(/\s+/);
    const pem = Buffer.from(cert, 'base64').toString();
    return pem.includes('BEGIN CERTIFICATE') && describeCertificate(pem).ips.includes(address) ? [name] : [];
  });
  return names.filter((name) => !good.includes(name));
}

/** What is left of a rollout, if one is under way. */
export function rolloutIn({ status }: EtcdConfig): string | undefined {
  const latest = status?.latestAvailableRevision;
  const behind = (status?.nodeStatuses ?? []).filter(
    ({ currentRevision, targetRevision }) =>
      currentRevision !== latest || (targetRevision && targetRevision !== latest),
  );
  if (behind.length === 0) return undefined;
  return `revision ${latest} has yet to reach ${listed(behind.map(({ nodeName }) => nodeName))}`;
}

export const renewSecrets: StepKind<OnNode> = {
  kind: 'openshift-renew-secrets',
  sign: '~',
  describe: ({ node }) => `delete those of ${listed(secretsOf(node))} that are stale, wait for their return`,

  simulate({ node }, facts) {
    changeDetails(facts, { staleSecrets: detailsOf(facts).staleSecrets.filter((each) => each !== node) });
  },

  async run({ node, address }, live) {
    const { before, progress } = live;
    const oc = new Oc(before.desired);
    // The operator may have issued them by now, and would not do so again until a rollout has ended.
    const outdated = await staleSecrets(oc, node, address);
    if (outdated.length === 0) return;
    await oc.must('delete secrets', ['delete', 'secret', ...outdated, '--ignore-not-found', '--wait=false']);
    let busyAt = Date.now();
    const complaint = await waitForController(live, ROLLOUT_PATIENCE * startTimeoutMs(before), async () => {
      // Time counts against the signer only while the API serves and no revision rolls out.
      const idleSince = busyAt;
      busyAt = Date.now();
      const [stale, config] = await Promise.all([staleSecrets(oc, node, address), oc.get<EtcdConfig>(...CONFIG)]);
      if (stale.length === 0) return undefined;
      const missing = `${listed(stale)} in ${NAMESPACE} did not come back for ${address}`;
      const rollout = rolloutIn(config);
      progress(rollout ?? 'waiting for the operator');
      if (rollout) return `${missing}: ${rollout}`;
      busyAt = idleSince;
      if (Date.now() - idleSince > SIGNER_PATIENCE * startTimeoutMs(before)) throw new GiveUp(missing);
      return missing;
    });
    if (complaint) throw new QuorateError(complaint, SEE_OPERATOR);
  },
};

export const approveCsr: StepKind<OnNode> = {
  kind: 'openshift-approve-csr',
  sign: '~',
  describe: ({ node }) => `approve pending kubelet-serving CSRs from system:node:${node} that name only that node`,

  simulate({ node }, facts) {
    changeDetails(facts, { csrs: detailsOf(facts).csrs.filter((csr) => csr.node !== node || csr.objection) });
  },

  // A kubelet asks again under a new name while it waits, so the requests are judged as they are now.
  async run({ node }, { before }) {
    const oc = new Oc(before.desired);
    const { items } = await oc.get<{ items: { kind: string }[] }>('nodes,certificatesigningrequests');
    const nodes = ofKind<NodeObject>(items, 'Node');
    const own = nodes.find(({ metadata }) => metadata.name === node);
    const { csrsOf } = await import('./csr.js');
    const csrs = own ? csrsOf(own, nodes, ofKind<CsrObject>(items, 'CertificateSigningRequest')) : [];
    const names = csrs.filter((csr) => !csr.objection).map((csr) => csr.name);
    if (names.length > 0) await oc.must(`approve ${listed(names)}`, ['adm', 'certificate', 'approve', '--', ...names]);
  },
};

export function ofKind<T>(items: { kind: string }[], kind: string): T[] {
  return items.filter((item) => item.kind === kind) as T[];
}
