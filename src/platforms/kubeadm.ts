// What kubeadm leaves on a control-plane host, and how to ask its API server.

import { sh } from '../remote/quote.js';

export const ADMIN_CONF = '/etc/kubernetes/admin.conf';
export const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
export const MANIFESTS = '/etc/kubernetes/manifests';
export const COMPONENT_MANIFESTS: string[] = ['apiserver', 'controller-manager', 'scheduler'].map(
  (name) => `${MANIFESTS}/kube-${name}.yaml`,
);
export const KUBEADM_CONFIG = '/api/v1/namespaces/kube-system/configmaps/kubeadm-config';

/** sudo's own path may lack the places where Kubernetes' programs are unpacked by hand. */
export const WIDEN_PATH = 'PATH=$PATH:/usr/local/bin:/opt/bin';

/** The kubelet writes its kubeconfig before it has the certificate that this names. */
export const IS_NODE: string = sh`{ grep -qs client-certificate-data: ${KUBELET_CONF} ||
  [ -s "$(sed -n 's/^ *client-certificate: *//p' ${KUBELET_CONF} 2>/dev/null)" ]; }`;

/** The control-plane endpoint may be the very host that is lost, so a server is always named. */
export function kubectl(server: string): string {
  return `${WIDEN_PATH} ${sh`kubectl --kubeconfig ${ADMIN_CONF} --server ${server} --request-timeout 8s`}`;
}
