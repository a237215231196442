// Which hosts kubeadm must join, and what would make it fail.

import { joinerReady } from '../../model/checks/joiner.js';
import { blueprintFor } from '../../model/cluster/blueprint.js';
import { type Cluster, type HostRow, managedRows } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import type { ControlPlane } from '../../model/facts/kubeadm.js';
import { trustFilesOf } from '../../model/facts/settings.js';
import { minorOf } from '../../model/facts/version.js';
import { blocker, type Finding } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { certsIn, keyBeside } from '../../model/tls/daemons.js';
import { listed } from '../../model/words.js';
import { isSignedByCommand } from './certificates.js';

export interface Admitter {
  row: HostRow;
  plane: ControlPlane;
}

export function isBegun(cluster: Cluster, host: string): boolean {
  return intents(cluster, 'kubeadm-join').some((intent) => intent.host === host);
}

function controlPlanes(cluster: Cluster, joiner: string): Admitter[] {
  return managedRows(cluster).flatMap((row) => {
    const plane = row.machine.kubeadm?.controlPlane;
    return plane && row.name !== joiner ? [{ row, plane }] : [];
  });
}

/** A master of a kubeadm cluster that is no Node has no kubelet to run a static pod, until kubeadm has joined it. */
export function joinsByKubeadm(cluster: Cluster, { name, host, machine, foreign }: HostRow): boolean {
  if (!host.wanted || foreign || !machine.kubeadm || machine.kubeadm.node) return false;
  if (isBegun(cluster, name)) return true;
  const lacksKubelet = machine.kubelet !== undefined && machine.kubelet !== 'running';
  return host.master && lacksKubelet && controlPlanes(cluster, name).length > 0;
}

/** kubeadm hands over the key that lies beside the CA file, and signs with the first certificate in that. */
function holdsEtcdCaKey({ facts }: Cluster, { name, machine }: HostRow): boolean {
  return trustFilesOf(machine.etcd?.settings ?? {}).every((file) =>
    facts.caKeys.some(
      ({ host, path, ca }) => host === name && keyBeside(file).includes(path) && ca === certsIn(machine, file)[0],
    ),
  );
}

/** The control-plane host that is to let the joiner in: one that answers, and rather one that has the key and stays. */
export function admitterFor(cluster: Cluster, joiner: string): Admitter | undefined {
  const rank = ({ row }: Admitter): number => 2 * Number(holdsEtcdCaKey(cluster, row)) + Number(row.host.wanted);
  return controlPlanes(cluster, joiner)
    .filter(({ row, plane }) => row.up && !plane.problem)
    .sort((a, b) => rank(b) - rank(a))[0];
}

export function noAdmitter(cluster: Cluster, joiner: string): Finding {
  const problems = controlPlanes(cluster, joiner).map(
    ({ row, plane }) => `\n    ${row.name}: ${plane.problem ?? 'its member is down'}`,
  );
  return blocker(
    'kubeadm-join',
    joiner,
    `kubeadm join needs an API server, and none gave kubeadm-config${problems.join('')}`,
    'Make kubectl work with /etc/kubernetes/admin.conf on another control-plane host, and plan again.',
  );
}

/** All that can be known before kubeadm runs. */
export function objectionsToJoin(cluster: Cluster, joiner: HostRow): Finding[] {
  const { name, machine } = joiner;
  const admitter = admitterFor(cluster, name);
  const blueprint = blueprintFor(cluster, joiner);
  if (!admitter || !blueprint) return [noAdmitter(cluster, name)];
  const { row, plane } = admitter;
  const release = plane.kubernetesVersion ?? row.machine.kubeadm?.version;
  const install = `Install kubeadm, kubelet and kubectl ${release}, and the container runtime, as on ${row.name}.`;
  const version = machine.kubeadm?.version;
  if (!version) return [blocker('kubeadm-join', name, 'It is to join by kubeadm, which it lacks', install)];

  const findings: Finding[] = [];
  const refuse = (message: string, fix: string): number => findings.push(blocker('kubeadm-join', name, message, fix));
  if (release && minorOf(version) !== minorOf(release))
    refuse(`Its kubeadm is ${version}, and the cluster runs Kubernetes ${release}`, install);
  if (!row.machine.kubeadm?.version)
    refuse(`${row.name} lacks kubeadm, which must upload the certificates there`, `Install kubeadm on ${row.name}.`);
  if (!plane.endpoint) {
    const fix = 'Set controlPlaneEndpoint in the ConfigMap kube-system/kubeadm-config, and plan again.';
    refuse('kubeadm joins no control plane to a cluster without a controlPlaneEndpoint', fix);
  }
  const keyFiles = trustFilesOf(blueprint.settings).flatMap(keyBeside);
  if (caChange(cluster)) {
    refuse(
      "kubeadm cannot sign its certificates while etcd's CA is being changed",
      'Change the CA first, then apply again: quorate apply redeploy-ca',
    );
  } else if (!holdsEtcdCaKey(cluster, row) && isSignedByCommand(cluster)) {
    // Without a key, kubeadm takes the CA for an external one. With another CA's key, it fails halfway.
    for (const holder of [row, joiner]) {
      const stale = keyFiles.filter((path) => holder.machine.pki[path]);
      if (stale.length > 0)
        refuse(
          `kubeadm would sign with ${listed(stale)} of ${holder.name}, which is not the CA's key`,
          'Move that file away, and plan again.',
        );
    }
  } else if (!holdsEtcdCaKey(cluster, row)) {
    const keys = listed(keyFiles);
    const fix = `Put it there on ${row.name}, or set etcd_sign_command. If it is lost, first run: quorate apply redeploy-ca`;
    refuse(`kubeadm signs its certificates with ${keys}, which no control-plane host has`, fix);
  }
  // kubeadm starts the kubelet, and dead members go before any join, with their names and URLs.
  const started = { ...joiner, machine: { ...machine, kubelet: 'running' as const } };
  const members = cluster.members.filter(
    (member) => member === joiner.member || !cluster.rows.some((each) => each.member === member && each.dead),
  );
  return [...findings, ...joinerReady({ ...cluster, members }, started, blueprint)];
}
