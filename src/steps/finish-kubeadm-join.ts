import { rowOf } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { etcdOn } from '../model/facts/facts.js';
import { formatUrl, parseUrl } from '../model/facts/urls.js';
import { httpProblem } from '../platforms/http.js';
import { ADMIN_CONF, KUBELET_CONF, kubectl } from '../platforms/kubeadm.js';
import { podLog } from '../platforms/pods.js';
import { must } from '../remote/commands.js';
import { poll } from '../remote/poll.js';
import { sh } from '../remote/quote.js';
import type { Shell } from '../remote/shell.js';
import type { StepKind } from './step.js';
import { awaitMember, logOf, startTimeoutMs } from './support/await-member.js';
import { ControlPlaneHost } from './support/kubeadm-cluster.js';
import type { KubeadmJoin } from './support/kubeadm-run.js';

const ROLE = 'node-role.kubernetes.io/control-plane';

/** Sees the member and the API server healthy, and does what kubeadm does last, in case it was interrupted before. */
export const finishKubeadmJoin: StepKind<Omit<KubeadmJoin, 'ignore' | 'patches'>> = {
  kind: 'finish-kubeadm-join',
  sign: '~',
  describe: ({ name }) => `wait until its member and its API server serve, and Node ${name} is a control plane`,
  simulate() {},

  async run({ host, from, server, name, address }, live) {
    const { after, fleet } = live;
    const shell = await fleet.shell(host);
    const plane = new ControlPlaneHost(await fleet.shell(from), server);
    const fail = async (what: string, problem: string, log: string): Promise<never> => {
      const message = `${host}: ${what} does not serve: ${problem}${await logOf(shell, log)}`;
      throw new QuorateError(message, `Mend what the log shows, then run again.`);
    };
    const silent = await awaitMember(live, after, rowOf(after, host), shell, etcdOn(after.facts, host));
    if (silent) await fail('its member', silent, podLog('etcd'));
    const health = `${formatUrl({ ...parseUrl(server), host: address })}/readyz`;
    const unready = await poll(startTimeoutMs(after), () => httpProblem(shell, health));
    if (unready) await fail('its API server', unready, podLog('kube-apiserver'));

    await must(shell, 'point the kubelet at the control-plane endpoint', kubeletScript(server));
    let marked = false;
    const absent = await poll(startTimeoutMs(after), async () => {
      const node = await plane.get(`/api/v1/nodes/${encodeURIComponent(name)}`);
      marked = node?.metadata?.labels?.[ROLE] !== undefined;
      return node ? undefined : `there is no Node ${name}`;
    });
    if (absent) await fail('its kubelet', absent, 'journalctl --no-pager -o cat -n 60 -u kubelet');
    if (!marked) await markControlPlane(plane.shell, server, name);
  },
};

/** Some releases of kubeadm leave the kubelet with the server that let it in, which it must not depend on. */
function kubeletScript(server: string): string {
  return sh`server_in() { sed -n 's/^ *server: *//p' "$1"; }
endpoint=$(server_in ${ADMIN_CONF})
if [ "$(server_in ${KUBELET_CONF})" = ${server} ] && [ "$endpoint" != ${server} ]; then
  sed -i "s|^\\( *server:\\).*|\\1 $endpoint|" ${KUBELET_CONF} && systemctl restart kubelet
fi`;
}

/** The label comes last, as it is what shows that this was done. */
async function markControlPlane(shell: Shell, server: string, name: string): Promise<void> {
  const script = `cache=$(mktemp -d) || exit; trap 'rm -rf "$cache"' EXIT
node() { ${kubectl(server)} --cache-dir "$cache" "$@" --overwrite; }
${sh`node taint node ${name} ${ROLE}:NoSchedule &&
node label node ${name} node.kubernetes.io/exclude-from-external-load-balancers= ${ROLE}=`}`;
  await must(shell, `mark Node ${name} as a control plane`, script, { reuseShell: false });
}
