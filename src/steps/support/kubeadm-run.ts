// Runs `kubeadm join` on the joiner. The token and the certificate key go through standard input into files under /run.

import { text } from 'node:stream/consumers';
import { QuorateError } from '../../model/errors.js';
import { parseUrl } from '../../model/facts/urls.js';
import { ADMIN_CONF, WIDEN_PATH } from '../../platforms/kubeadm.js';
import { logTail } from '../../platforms/mask.js';
import { seconds, within } from '../../remote/deadline.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';
import { TOKEN_MINUTES, withoutSecrets } from './kubeadm-cluster.js';

const DIR = '/run/quorate-kubeadm';
/** kubeadm's own admin.conf, while one that names a working API server stands in for it. */
export const OWN_ADMIN_CONF = `${ADMIN_CONF}.quorate-joining`;

/** Takes away what a join needed on the joiner. */
export const CLEAN_UP: string = sh`rm -rf ${DIR} && { [ ! -e ${OWN_ADMIN_CONF} ] || mv -f ${OWN_ADMIN_CONF} ${ADMIN_CONF}; }`;

/** A join as a plan has it. */
export interface KubeadmJoin {
  host: string;
  /** The control-plane host that lets it in, and the URL of that host's API server. */
  from: string;
  server: string;
  /** Of the Node, and so of the member. */
  name: string;
  address: string;
  /** kubeadm's checks that may fail. */
  ignore: string[];
  patches?: string;
}

export interface Admission {
  apiVersion: string;
  caData: string;
  token: string;
  certificateKey: string;
  /** The kubelets of this cluster are told their addresses. */
  setsNodeIp?: boolean;
}

function joinConfiguration(join: KubeadmJoin, { apiVersion, certificateKey, setsNodeIp }: Admission): object {
  const nodeIp = apiVersion.endsWith('/v1beta3')
    ? { 'node-ip': join.address }
    : [{ name: 'node-ip', value: join.address }];
  return {
    apiVersion,
    kind: 'JoinConfiguration',
    // Discovery by token would go on to the control-plane endpoint.
    discovery: { file: { kubeConfigPath: `${DIR}/discovery` } },
    nodeRegistration: {
      name: join.name,
      ignorePreflightErrors: join.ignore,
      kubeletExtraArgs: setsNodeIp ? nodeIp : undefined,
    },
    controlPlane: {
      certificateKey,
      localAPIEndpoint: { advertiseAddress: join.address, bindPort: parseUrl(join.server).port },
    },
    patches: join.patches ? { directory: join.patches } : undefined,
  };
}

function discoveryKubeconfig({ server }: KubeadmJoin, { caData, token }: Admission): object {
  const name = 'kubernetes';
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': caData } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
}

/** kubeadm is ended when standard input is, so that it does not change the cluster after quorate has lost its lock. */
const PREAMBLE = `${WIDEN_PATH}
exec 3<&0 4>${DIR}.lock
flock -w 15 4 || { echo 'an earlier kubeadm join is still running' >&2; exit 1; }
trap ${sh`${CLEAN_UP}`} EXIT
trap 'exit 1' HUP INT TERM PIPE
${CLEAN_UP} && mkdir -m 700 ${DIR} || exit
for file in config discovery; do read -r line && printf '%s\\n' "$line" >${DIR}/$file || exit; done
kubeadm_join() {
  kubeadm join "$@" --config ${DIR}/config >${DIR}/log 2>&1 </dev/null 3<&- 4<&- & kubeadm=$!
  { read -r line <&3; kill $kubeadm; } >/dev/null 2>&1 4<&- & watcher=$!
  wait $kubeadm; code=$?
  kill $watcher 2>/dev/null
  [ $code = 0 ] || { tail -n 40 ${DIR}/log; exit $code; }
}`;

/** Runs a script that may call `kubeadm_join ARGS`. Gives what kubeadm said if it fails. */
export async function runKubeadm(
  shell: Shell,
  join: KubeadmJoin,
  admission: Admission,
  script: string,
): Promise<string | undefined> {
  const { stdin, stdout, done } = await shell.start(`${PREAMBLE}\n${script}`);
  const output = text(stdout).catch(() => '');
  const files = [joinConfiguration(join, admission), discoveryKubeconfig(join, admission)];
  stdin.write(files.map((each) => `${JSON.stringify(each)}\n`).join(''));
  const limit = TOKEN_MINUTES * 60_000;
  const late = (): Error =>
    new QuorateError(
      `${shell.host}: kubeadm join did not end in ${seconds(limit)}`,
      'If it was pulling images, pull them first with kubeadm config images pull. Then run again.',
    );
  const { code, stderr } = await within(limit, done, late).finally(() => stdin.end());
  if (code === 0) return undefined;
  // kubeadm indents the errors of its checks, which logTail would take for a stack trace.
  const said = `${await output}\n${stderr}`.replace(/^[ \t]+/gm, '');
  const tail = logTail(withoutSecrets(said, [admission.token, admission.certificateKey]));
  return `(exit ${code}):\n${tail.replace(/^/gm, '    ')}`;
}
