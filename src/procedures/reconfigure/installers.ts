import { type Cluster, rowOf } from '../../model/cluster/cluster.js';
import { type Finding, warning } from '../../model/plan.js';

/** The tool that wrote a member's config writes it anew at its next run, from its own variables. */
export function ownerOfSettings(cluster: Cluster, host: string): Finding[] {
  const { etcd } = rowOf(cluster, host).machine;
  const isKubeadms = etcd?.service.startsWith('/etc/kubernetes/manifests/');
  const installer = isKubeadms ? 'kubeadm' : cluster.desired.installer?.name;
  if (!installer) return [];
  const where = isKubeadms ? 'etcd.local in the ConfigMap kubeadm-config' : `${installer}'s own variables`;
  const message = `The next ${isKubeadms ? 'kubeadm upgrade' : `run of ${installer}`} writes etcd's config anew, and would undo this change`;
  return [warning('installer-next-run', null, message, `Before that, make the same change in ${where}.`)];
}
