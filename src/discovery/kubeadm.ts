import { type Cluster, type HostRow, hostRows } from '../model/cluster/cluster.js';
import { intents } from '../model/cluster/intents.js';
import type { HostFacts } from '../model/facts/facts.js';
import type { ControlPlane } from '../model/facts/kubeadm.js';
import { formatUrl } from '../model/facts/urls.js';
import { parseConfig } from '../platforms/config/yaml.js';
import { IS_NODE, KUBEADM_CONFIG, kubectl, MANIFESTS, WIDEN_PATH } from '../platforms/kubeadm.js';
import { logTail } from '../platforms/mask.js';
import type { Survey } from '../platforms/survey.js';

/** A kubelet that cannot start has ended by then. */
const STEADY_SECONDS = 2;

/** A kubelet that keeps failing has a process for a moment, so a young one is watched until it is older. */
const KUBELET_SURVEY = `state=stopped
case $(systemctl is-active kubelet origin-node atomic-openshift-node 2>/dev/null) in
  active* | *activating* | *failed*) state=failing ;;
esac
for comm in $(grep -lxs -e kubelet -e hyperkube /proc/[0-9]*/comm); do
  ticks=$(cut -d' ' -f22 "\${comm%/comm}/stat") && uptime=$(cut -d. -f1 /proc/uptime) || continue
  [ $((uptime - ticks / 100)) -gt ${STEADY_SECONDS} ] || sleep ${STEADY_SECONDS}
  [ ! -e "$comm" ] || state=running
done
say kubelet-state "$state"`;

const KUBEADM_SURVEY = `say kubeadm-version; ${WIDEN_PATH} kubeadm version -o short 2>/dev/null
! ${IS_NODE} || say kubeadm-node`;

/** Where etcd runs in static pods and a host may have to join: whether its kubelet runs, and what kubeadm would meet. */
export async function surveyForKubeadm(survey: Survey, cluster: Cluster, machine: HostFacts): Promise<void> {
  const rows = hostRows(cluster).filter(({ host, machine }) => host.wanted && !machine.unreachable);
  const row = rows.find((each) => each.machine === machine);
  const begun = intents(cluster, 'kubeadm-join').map(({ host }) => host);
  const mayJoin = ({ name, verdict }: HostRow): boolean =>
    verdict !== 'healthy' || name === cluster.desired.vars.member || begun.includes(name);
  const inPods = hostRows(cluster).some((each) => each.member && each.machine.etcd?.platform === 'static-pod');
  if (
    !inPods ||
    (begun.length === 0 && !rows.some(mayJoin)) ||
    !hostRows(cluster).some((each) => each.machine === machine)
  )
    return;

  const server = ownApiServer(survey);
  await survey.ask(
    KUBEADM_SURVEY,
    row && mayJoin(row) ? KUBELET_SURVEY : '',
    server && cluster.quorum && cluster.rows.some((each) => each.machine === machine && each.verdict === 'healthy')
      ? `if ${IS_NODE}; then say cluster-configuration; ${kubectl(server)} get --raw ${KUBEADM_CONFIG} 2>&1; fi`
      : '',
  );
  const [state] = survey.all('kubelet-state');
  if (state) machine.kubelet = state.key === 'running' || state.key === 'failing' ? state.key : 'stopped';
  const node = survey.all('kubeadm-node').length > 0;
  machine.kubeadm = {
    version: /\d+\.\d+\.\d+/.exec(survey.text('kubeadm-version'))?.[0],
    node,
    controlPlane: server && node ? { server, ...configurationIn(survey.text('cluster-configuration')) } : undefined,
  };
}

/** The URL of the API server of a whole control plane. */
function ownApiServer(survey: Survey): string | undefined {
  const manifest = survey.file(`${MANIFESTS}/kube-apiserver.yaml`);
  if (!manifest || !survey.file(`${MANIFESTS}/kube-controller-manager.yaml`)) return undefined;
  const flag = (name: string): string | undefined => new RegExp(`--${name}=([\\w.:]+)`).exec(manifest.text)?.[1];
  const host = flag('advertise-address');
  return host && formatUrl({ scheme: 'https', host, port: Number(flag('secure-port') ?? 6443) });
}

function configurationIn(reply: string): Omit<ControlPlane, 'server'> {
  const object = reply.split('\n').find((line) => line.startsWith('{"kind":"ConfigMap"'));
  if (!object) return { problem: logTail(reply).split('\n').at(-1) || 'its member does not serve' };
  const text = String(JSON.parse(object).data?.ClusterConfiguration ?? '');
  const { controlPlaneEndpoint, kubernetesVersion } = parseConfig(text, 'kubeadm-config').toJS() ?? {};
  return {
    endpoint: controlPlaneEndpoint ? String(controlPlaneEndpoint) : undefined,
    kubernetesVersion: /\d+\.\d+\.\d+/.exec(String(kubernetesVersion))?.[0],
  };
}
