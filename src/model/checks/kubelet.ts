import type { Blueprint } from '../cluster/blueprint.js';
import type { Cluster, HostRow } from '../cluster/cluster.js';
import { blocker, type Finding } from '../plan.js';

/** Only a kubelet starts a static pod. Facts of an earlier release do not say whether one runs. */
export function kubeletRuns(_: Cluster, { name, machine }: HostRow, { layout, template }: Blueprint): Finding[] {
  if (layout.platform !== 'static-pod' || (machine.kubelet ?? 'running') === 'running') return [];
  const state = machine.kubelet === 'failing' ? 'Its kubelet keeps failing' : 'No kubelet runs on it';
  const installer = template.machine.kubeadm?.controlPlane
    ? `If it was reinstalled, list it under [kube_control_plane], and quorate runs kubeadm join.`
    : `If its installer sets the kubelet up, list it under [new_masters] and set master_install_command.`;
  const fix = `Start the kubelet on ${name}; its journal says why it fails.${machine.kubeadm?.node ? '' : ` ${installer}`}`;
  return [blocker('kubelet', name, `${state}, so etcd's static pod would not start`, fix)];
}
