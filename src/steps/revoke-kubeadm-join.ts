import { must } from '../remote/commands.js';
import type { StepKind } from './step.js';
import { ControlPlaneHost } from './support/kubeadm-cluster.js';
import { CLEAN_UP, type KubeadmJoin } from './support/kubeadm-run.js';

/** kubeadm deletes it, unless it is killed. It then stays as long as its token does, as the kubelet cannot start without. */
const BOOTSTRAP_CONF = '/etc/kubernetes/bootstrap-kubelet.conf';

/** Deletes what let a host in. Whoever had the token and the certificate key could read the cluster's CA keys. */
export const revokeKubeadmJoin: StepKind<Pick<KubeadmJoin, 'host' | 'from' | 'server'>> = {
  kind: 'revoke-kubeadm-join',
  sign: '-',
  always: true,
  describe: () => 'delete the token, the certificate key and the uploaded certificates',
  simulate() {},

  async run({ host, from, server }, { fleet }) {
    await new ControlPlaneHost(await fleet.shell(from), server).revoke();
    await must(await fleet.shell(host), 'clean up after kubeadm', `${CLEAN_UP} && rm -f ${BOOTSTRAP_CONF}`);
  },
};
