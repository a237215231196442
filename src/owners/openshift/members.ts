import { alarmFindings } from '../../model/checks/alarms.js';
import { mayChangeMembers, quorumFindings } from '../../model/checks/health.js';
import { type HostRow, hostRows, rowOf } from '../../model/cluster/cluster.js';
import { present } from '../../model/facts/facts.js';
import { blocker, warning } from '../../model/plan.js';
import type { Draft, Scope } from '../../procedures/draft.js';
import { snapshotsToKeep } from '../../procedures/snapshot.js';
import { removeMember } from '../../steps/remove-member.js';
import { addUnlessAdded, awaitVoter, urlAt } from './member-steps.js';
import { NAMESPACE } from './oc.js';
import { detailsOf, INTENT, OVERRIDE, restoreOverride, setOverride } from './override.js';
import { approveCsr, type OnNode, renewSecrets } from './secrets.js';
import { OLD_SNAPSHOT_DIR, snapshotToOperator } from './snapshot.js';

export const BY_MACHINES =
  "Add or delete the control plane Machine, as in OpenShift's manual under Replacing an unhealthy etcd member.";

function onNode({ name, record }: HostRow): OnNode {
  return { host: name, node: present(record, `Node of ${name}`).name, address: present(record?.address, 'address') };
}

/** Moves each member whose node has a new address. Each stage can be told from the cluster, so it also resumes one. */
export function moveMembers(draft: Draft, { hosts }: Scope): void {
  const { pods, intent } = detailsOf(draft.cluster.facts);
  const rows = ['joining', 'new', 'moved'].flatMap((verdict) =>
    hostRows(draft.cluster).filter((row) => row.verdict === verdict && hosts.includes(row.name)),
  );
  const due = rows.filter((row) => pods.includes(onNode(row).node));
  for (const { name } of rows.filter((row) => !due.includes(row)))
    draft.report(
      warning('controller-member', name, 'Its node has no etcd pod, so it is left to the operator', BY_MACHINES),
    );
  if (due.length === 0 || intent === 'unreadable') return;
  if (draft.report(...mayChangeMembers(draft.cluster), ...alarmFindings(draft.cluster))) return;

  const message = 'This uses an unsupported override, and Red Hat expects a support case for it';
  draft.report(warning('controller-override', null, message, 'Open one before you apply, and attach this plan.'));
  // Removing a member starts a rollout, which the node cannot finish without its certificates.
  if (detailsOf(draft.cluster.facts).signsBetweenRollouts) for (const row of due) renewIfStale(draft, row);
  for (const row of due.filter(({ verdict }) => verdict === 'moved')) removeOld(draft, row);
  draft.add(setOverride, { host: null }, 'the operator rolls out nothing while a member is missing');
  for (const row of due) rejoin(draft, row);
  draft.add(restoreOverride, { host: null }, 'it turns the quorum guard off');
}

function removeOld(draft: Draft, { name, member, detail }: HostRow): void {
  const holder = hostRows(draft.cluster, 'healthy').find((row) => row.record);
  const keep = snapshotsToKeep(draft.cluster);
  if (holder && !draft.cluster.facts.snapshotSaved)
    draft.add(snapshotToOperator, { host: holder.name, keep }, 'before a member is removed');
  draft.add(removeMember, { host: name, id: present(member, `member of ${name}`).id }, detail);
}

function renewIfStale(draft: Draft, row: HostRow): void {
  const params = onNode(row);
  if (detailsOf(draft.cluster.facts).staleSecrets.includes(params.node))
    draft.add(renewSecrets, params, `its certificates must name ${params.address}`);
}

function rejoin(draft: Draft, row: HostRow): void {
  const params = onNode(row);
  const { csrs } = detailsOf(draft.cluster.facts);
  const reason = row.detail || 'its node has an etcd pod, and no member';
  renewIfStale(draft, row);
  draft.add(approveCsr, params, "the kubelet's certificate must name the new address too");
  for (const { name, objection } of csrs.filter((csr) => csr.node === params.node && csr.objection)) {
    const fix = `Judge it yourself: oc describe csr ${name}`;
    draft.report(warning('csr-refused', row.name, `CSR ${name} will not be approved: ${objection}`, fix));
  }
  if (!rowOf(draft.cluster, row.name).member)
    draft.add(addUnlessAdded, { host: row.name, peerUrls: [urlAt(params.address, 2380)], learner: true }, reason);
  draft.add(awaitVoter, params, reason);
}

/** Removing a member for good goes with deleting its Machine, which is the operator's work. */
export function refuseRemovals(draft: Draft): void {
  for (const { name, host, member, verdict } of draft.cluster.rows) {
    if (!member || (verdict !== 'retired' && verdict !== 'orphaned')) continue;
    const message = `${name} is ${verdict}, but on OpenShift 4 quorate removes only a member that has moved`;
    draft.report(
      blocker('owned-elsewhere', host?.name ?? null, message, `${BY_MACHINES} If it is to stay, list it under [etcd].`),
    );
  }
}

export function replace(draft: Draft): void {
  const { member } = draft.cluster.desired.vars;
  if (hostRows(draft.cluster, 'moved', 'new', 'joining').some(({ name }) => name === member)) return;
  const message = `On OpenShift 4, replace takes only a member whose node has changed address (-e member=HOST)`;
  draft.report(blocker('owned-elsewhere', null, message, BY_MACHINES));
}

export function putOverrideBack(draft: Draft): void {
  const { intent } = detailsOf(draft.cluster.facts);
  if (intent === 'unreadable') {
    const message = `The annotation ${INTENT} of etcd/cluster is damaged, or was written by a newer quorate`;
    draft.report(
      blocker(
        'intent-damaged',
        null,
        message,
        `Finish that work with the release that began it, or check ${OVERRIDE} and remove the annotation.`,
      ),
    );
  } else if (intent) draft.add(restoreOverride, { host: null }, 'an earlier run has left it set');
}

export function finish(draft: Draft): void {
  putOverrideBack(draft);
  draft.report(...quorumFindings(draft.cluster));
  for (const node of detailsOf(draft.cluster.facts).oldSnapshots ?? []) {
    const message = `An earlier release left ${OLD_SNAPSHOT_DIR} on ${node}, which would make cluster-restore.sh fail`;
    const fix = `Move it: oc debug node/${node} -- chroot /host mv ${OLD_SNAPSHOT_DIR} /home/core/`;
    draft.report(warning('leftover-snapshot', null, message, fix));
  }
  for (const { name, detail, record } of hostRows(draft.cluster, 'unresponsive')) {
    const fix = `See its log: oc logs -n ${NAMESPACE} -c etcd etcd-${record?.name}`;
    draft.report(warning('member-unresponsive', name, `Its member does not serve: ${detail}`, fix));
  }
}
