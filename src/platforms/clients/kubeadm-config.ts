import { QuorateError } from '../../model/errors.js';
import { MAKE_STATE_DIR, STATE_DIR } from '../../model/facts/intent.js';
import { commandFailure, must } from '../../remote/commands.js';
import { poll } from '../../remote/poll.js';
import { sh } from '../../remote/quote.js';
import { parseConfig, setYamlList } from '../config/yaml.js';
import { yamlExcerpt } from '../config/yaml-excerpt.js';
import { putYaml } from '../config/yaml-put.js';
import { logTail } from '../mask.js';
import type { ClientPlatform } from '../platform.js';
import { digestOf, type Survey } from '../survey.js';

const NAME = 'ConfigMap kube-system/kubeadm-config';
const KUBECONFIG = '/etc/kubernetes/admin.conf';
const URL = '/api/v1/namespaces/kube-system/configmaps/kubeadm-config';
const ENDPOINTS = ['etcd', 'external', 'endpoints'];
// With --raw, kubectl keeps no cache on the host.
const KUBECTL = `PATH=$PATH:/usr/local/bin:/opt/bin timeout 15 kubectl --kubeconfig ${KUBECONFIG} --request-timeout 5s`;
const GET = `${KUBECTL} get --raw ${URL}`;
/** A load balancer may still send requests to an API server that has just restarted. */
const PATIENCE_MS = 20_000;

/** What to tell the operator if the ConfigMap may list endpoints, but could not be read. */
export function kubeadmConfigCaveat(survey: Survey): { message: string; fix: string } | undefined {
  const error = logTail(survey.text('kubeadm-error')).split('\n').at(-1);
  if (!error || error.includes('(NotFound)')) return undefined;
  return {
    message: `${NAME} could not be read from here: ${error}`,
    fix: "Plan again once kubectl works on a master, or kubeadm's next upgrade or join brings back the old endpoints.",
  };
}

/** kubeadm writes the API servers' manifests anew from this ConfigMap. Nothing runs on it, so nothing restarts. */
export const kubeadmConfig: ClientPlatform = {
  name: 'kubeadm-config',
  survey: (host) =>
    host.master
      ? `if [ -f ${KUBECONFIG} ] && grep -hs -e --etcd-servers= /etc/kubernetes/manifests/* | grep -qv '=https*://127.0.0.1:[0-9]*$'; then
  say kubeadm-config; { error=$(${GET} 2>&1 >&3); } 3>&1 || { say kubeadm-error; echo "\${error:-no answer}"; }
fi`
      : '',

  async detect(survey) {
    const reply = survey.all('kubeadm-error').length === 0 && survey.text('kubeadm-config');
    if (!reply) return [];
    const { metadata, data } = parseConfig(reply, NAME).toJS() ?? {};
    const text = String(data?.ClusterConfiguration ?? '');
    const endpoints = parseConfig(text, NAME).toJS()?.etcd?.external?.endpoints;
    if (!Array.isArray(endpoints)) return [];
    return [
      {
        platform: 'kubeadm-config',
        name: 'kubeadm-config',
        file: NAME,
        digest: digestOf(text),
        excerpt: yamlExcerpt(text, [ENDPOINTS]),
        endpoints: endpoints.map(String),
        shared: [],
        active: false,
        handle: { object: String(metadata?.uid) },
      },
    ];
  },

  // The ConfigMap calls the files as quorate does.
  edit: (text, _, { endpoints, ...files }) =>
    Object.entries(files).reduce(
      (edited, [name, path]) => putYaml(edited, ['etcd', 'external', name], path),
      endpoints ? setYamlList(text, ENDPOINTS, endpoints) : text,
    ),

  async rewrite(shell, edit) {
    const failure = await poll(PATIENCE_MS, async () => {
      const reply = await must(shell, `read ${NAME}`, GET);
      const object = JSON.parse(reply);
      const before: string = object.data.ClusterConfiguration;
      object.data.ClusterConfiguration = edit(before);
      if (object.data.ClusterConfiguration === before) return undefined;
      const keep =
        MAKE_STATE_DIR + sh` && umask 077 && cat >${STATE_DIR}/kubeadm-config.json.quorate-$(date -u +%Y%m%dT%H%M%S)`;
      await must(shell, `keep a copy of ${NAME}`, keep, { stdin: Buffer.from(reply) });
      // The object carries its resourceVersion, so a change made meanwhile is not overwritten.
      const stdin = Buffer.from(JSON.stringify(object));
      const result = await shell.run(`${KUBECTL} replace --raw ${URL} -f -`, { stdin });
      return result.code === 0 ? undefined : commandFailure(shell.host, `write ${NAME}`, result).message;
    });
    if (failure)
      throw new QuorateError(failure, `Make kubectl work with ${KUBECONFIG} on ${shell.host}, then run again.`);
  },

  restart: () => ':',
  whyUnhealthy: async () => undefined,
  log: () => ':',
};
