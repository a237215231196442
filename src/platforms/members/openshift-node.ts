import { type MemberPlatform, Unrecognised } from '../platform.js';
import { staticPod } from './static-pod.js';

export const OPENSHIFT = 'OpenShift 4';
export const OPERATOR_OWNED = "its etcd belongs to OpenShift 4's cluster-etcd-operator";

/** Over SSH such a node looks like any static pod, whose files would then be edited behind the operator's back. */
export const openshiftNode: MemberPlatform = {
  ...staticPod,
  name: OPENSHIFT,
  survey: () => '[ ! -d /etc/kubernetes/static-pod-resources/etcd-certs ] || say etcd-operator',

  async detect(survey) {
    if (survey.all('etcd-operator').length > 0) throw new Unrecognised(OPERATOR_OWNED);
    return undefined;
  },
};
