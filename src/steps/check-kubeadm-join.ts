import { posix } from 'node:path';
import { QuorateError } from '../model/errors.js';
import { hostFacts, present } from '../model/facts/facts.js';
import { listed, unique } from '../model/words.js';
import { COMPONENT_MANIFESTS } from '../platforms/kubeadm.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { Shell } from '../remote/shell.js';
import type { StepKind } from './step.js';
import { ControlPlaneHost, newCertificateKey } from './support/kubeadm-cluster.js';
import { type KubeadmJoin, runKubeadm } from './support/kubeadm-run.js';

const UNCHANGED = 'No member was removed or added.';
/** What kubeadm hands to a joiner, in its directory of certificates. */
const SHARED_KEYS = ['ca.key', 'sa.key', 'front-proxy-ca.key'];
const ETCD_CA_KEY = 'etcd/ca.key';
/** The files that kubeadm makes itself. */
const KUBEADMS_OWN =
  /^(etcd\/)?(ca|sa|apiserver(-etcd-client|-kubelet-client)?|front-proxy-(ca|client)|server|peer)\.(crt|key|pub)$|^\.\.\/(controller-manager|scheduler)\.conf$/;

interface CheckKubeadmJoin extends KubeadmJoin {
  /** The host gets its etcd certificates from etcd_sign_command, so kubeadm needs no key of that CA. */
  externalEtcdCa?: true;
}

/** Has kubeadm check the host and pull its images, before any member is removed for its sake. */
export const checkKubeadmJoin: StepKind<CheckKubeadmJoin> = {
  kind: 'check-kubeadm-join',
  sign: '~',
  describe: ({ from }) => `run kubeadm's pre-flight checks, against the API server on ${from}`,

  simulate({ host }, facts) {
    const machine = hostFacts(facts, host);
    machine.kubeadm = { ...present(machine.kubeadm, `kubeadm on ${host}`), checked: true };
  },

  async run(join, { fleet }) {
    const plane = new ControlPlaneHost(await fleet.shell(join.from), join.server);
    const shell = await fleet.shell(join.host);
    const { apiVersion, certificatesDir = '/etc/kubernetes/pki' } = await plane.configuration();
    const keys = join.externalEtcdCa ? SHARED_KEYS : [...SHARED_KEYS, ETCD_CA_KEY];
    await checkFiles(plane.shell, shell, certificatesDir, keys);
    try {
      const admission = {
        apiVersion,
        caData: await plane.caData(),
        token: await plane.createToken(join.host),
        // The checks only ask that there is one.
        certificateKey: newCertificateKey(),
      };
      const failure = await runKubeadm(shell, join, admission, 'kubeadm_join phase preflight');
      if (!failure) return;
      throw new QuorateError(
        `${join.host}: kubeadm's pre-flight checks failed ${failure}`,
        `${UNCHANGED} Mend what kubeadm reports, or name the check in kubeadm_ignore_preflight_errors, then run again.`,
      );
    } finally {
      await plane.revoke();
    }
  },
};

/** What kubeadm would find out only after it has begun, or never. */
async function checkFiles(model: Shell, joiner: Shell, certificatesDir: string, sharedKeys: string[]): Promise<void> {
  const keys = await missingOn(
    model,
    sharedKeys.map((name) => posix.join(certificatesDir, name)),
  );
  if (keys.length > 0) {
    throw new QuorateError(
      `${model.host} lacks ${listed(keys)}, which kubeadm would hand to ${joiner.host}`,
      `${UNCHANGED} Put them there. With an external CA, join ${joiner.host} by hand once its old member is removed.`,
    );
  }

  const ca = posix.join(certificatesDir, 'ca.crt');
  const [ours, theirs] = await Promise.all(
    [model, joiner].map((shell) => must(shell, `read ${ca}`, sh`[ ! -e ${ca} ] || cat ${ca}`)),
  );
  if (theirs && theirs.trim() !== ours?.trim()) {
    throw new QuorateError(
      `${joiner.host}: ${ca} is not this cluster's, and kubeadm would overwrite it`,
      `${UNCHANGED} If nothing there is needed, run kubeadm reset on ${joiner.host}, then run again.`,
    );
  }

  // Such as an audit policy, or the keys that Secrets are encrypted with. The new API server would not start without.
  const list = sh`sed -n -e '/--[a-z-]*log-\\(path\\|file\\)=/d' -e 's/^ *- --[a-z0-9-]*=\\(\\/.*\\)/\\1/p' ${COMPONENT_MANIFESTS} |
  while read -r path; do [ ! -f "$path" ] || echo "$path"; done`;
  const named = unique((await must(model, 'read the manifests', list)).split('\n').filter(Boolean));
  const files = await missingOn(
    joiner,
    named.filter((path) => !KUBEADMS_OWN.test(posix.relative(certificatesDir, path))),
  );
  if (files.length > 0) {
    throw new QuorateError(
      `${joiner.host} lacks ${listed(files)}, which the control plane on ${model.host} reads and kubeadm does not copy`,
      `${UNCHANGED} Copy that from ${model.host}, then run again.`,
    );
  }
}

async function missingOn(shell: Shell, paths: string[]): Promise<string[]> {
  const script = sh`for path in ${paths}; do [ -e "$path" ] || echo "$path"; done`;
  return (await must(shell, 'look for files', script)).split('\n').filter(Boolean);
}
