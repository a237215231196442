import { type Client, present } from '../../model/facts/facts.js';
import { kernelPort, parseUrl } from '../../model/facts/urls.js';
import { isPlain } from '../../model/tls/plain.js';
import { unique } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { settingsFromArgs } from '../config/flags.js';
import { tlsDirInPod } from '../first-certificates.js';
import { httpProblem } from '../http.js';
import { type ClientPlatform, Unrecognised } from '../platform.js';
import * as pods from '../pods.js';
import { startOfProcess } from '../processes.js';
import type { Survey } from '../survey.js';
import { apiserverClient, editApiserver } from './kube-apiserver.js';
import { kubeadmConfigCaveat } from './kubeadm-config.js';

const PIDS = 'grep -lxs kube-apiserver /proc/[0-9]*/comm | cut -d/ -f3';

/** For the requests that were under way when it stopped listening. Nearly all take milliseconds. */
const DRAIN_TENTHS = 30;

/**
 * Told to stop, the API server closes its port, after any --shutdown-delay-duration. It then waits for its watches,
 * which never end, until the kubelet kills it after 30 s. Their clients would be better off with another server by then.
 */
function hasDrained({ handle }: Client): string {
  const listening = `:${kernelPort(parseUrl(handle.health ?? '').port)} [0-9A-F:]* 0A `;
  return sh`! grep -qs ${listening} /proc/net/tcp /proc/net/tcp6 && [ $((closed += 1)) -ge ${DRAIN_TENTHS} ]`;
}

function runsApiserver(container: pods.Container): boolean {
  return pods.commandLine(container).some((arg) => /(^|\/)kube-apiserver$/.test(arg));
}

function podIn(survey: Survey): pods.Pod | undefined {
  return pods.findPod(survey, 'kube-apiserver', /--etcd-servers/, runsApiserver);
}

/** kube-apiserver as a static pod, as kubeadm and kubespray run it. */
export const kubeApiserverPod: ClientPlatform = {
  name: 'kube-apiserver-pod',
  parks: true,
  survey: (host) =>
    host.master ? `${pods.POD_SURVEY}\nfor p in $(${PIDS}); do say apiserver; cat "/proc/$p/stat"; done` : '',

  async detect(survey, host) {
    const pod = host.master ? podIn(survey) : undefined;
    if (!pod) return [];
    const container = present(pods.specOf(pod.file).containers.find(runsApiserver), 'container');
    const flags = settingsFromArgs(pods.commandLine(container));
    if (!pod.file.text.includes(`--etcd-servers=${flags['etcd-servers']}`) || /\$/.test(flags['etcd-servers'] ?? ''))
      throw new Unrecognised(`${pod.file.path} does not give --etcd-servers= a literal value`);
    const client = apiserverClient({ ...pod.file, path: pod.path }, flags);
    pods.checkMounted(pod.file, container, unique([client.caFile, client.certFile, client.keyFile]));
    const state = {
      // Only a restart that was interrupted leaves it parked.
      active: true,
      restartOwed: pod.parked || undefined,
      startedAt: startOfProcess(survey.text('apiserver')) || undefined,
      caveat: kubeadmConfigCaveat(survey),
    };
    const dir = tlsDirInPod(pod.file);
    const newTls = dir
      ? { dir, user: 'root' }
      : { obstacle: 'its pod mounts no directory that could hold a certificate' };
    return [{ platform: 'kube-apiserver-pod', ...client, ...state, ...(client.endpoints.some(isPlain) && { newTls }) }];
  },

  edit: editApiserver,
  restart: (client) =>
    `{ ${pods.stopPod(client.file, PIDS, 25, hasDrained(client))}\n} || exit\n${pods.startPod(client.file)}`,
  whyUnhealthy: (shell, { handle }) => httpProblem(shell, handle.health ?? ''),
  log: () => pods.podLog('kube-apiserver'),
};
