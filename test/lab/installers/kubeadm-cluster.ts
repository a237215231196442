import { setTimeout as sleep } from 'node:timers/promises';
import { artifactOnHost } from '../cache.js';
import { Cluster } from '../cluster.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import { waitFor } from '../process.js';
import {
  ETCD_TAG,
  installNodePrograms,
  KUBELET_LIMITS,
  KUBERNETES_VERSION,
  linkedImageScript,
  REGISTRY,
} from './kubelet.js';

// A cluster that a whole `kubeadm init` and `kubeadm join` have built. It has no add-ons and no network plugin.

/** The lab's hosts cannot set the kernel up. */
export const IGNORED_CHECKS = ['SystemVerification', 'FileContent--proc-sys-net-ipv4-ip_forward'];

const apiVersion = 'kubeadm.k8s.io/v1beta4';
const TOKEN = 'labtok.0123456789abcdef';
const CERTIFICATE_KEY = 'ab'.repeat(32);

/** A host as Kubernetes' packages leave it: its kubelet fails every ten seconds until kubeadm has configured it. */
export async function installKubeadmPackages(host: Host): Promise<void> {
  const kubeconfigs = ['bootstrap-kubeconfig=/etc/kubernetes/bootstrap-', 'kubeconfig=/etc/kubernetes/'];
  const flags = [...kubeconfigs.map((flag) => `--${flag}kubelet.conf`), '--config=/var/lib/kubelet/config.yaml'];
  await installNodePrograms(host, [
    'EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env',
    `ExecStart=/usr/local/bin/kubelet ${flags.join(' ')} $KUBELET_KUBEADM_ARGS`,
    ...['Restart=always', 'RestartSec=10', 'StartLimitInterval=0'],
  ]);
  const programs = await artifactOnHost('control-plane');
  await host.sh(
    ['kube-controller-manager', 'kube-scheduler'].map((name) => linkedImageScript(name, programs)).join('\n'),
  );
}

async function kubeadm(host: Host, command: string, documents: object[]): Promise<void> {
  await host.write('/root/kubeadm.yaml', documents.map((each) => JSON.stringify(each)).join('\n---\n'));
  await host.sh(`kubeadm ${command} --config /root/kubeadm.yaml > /root/kubeadm.log; rm /root/kubeadm.yaml`);
}

/** The control-plane endpoint is the first host itself, as on a cluster that was begun with no load balancer. */
export async function installKubeadmCluster(lab: Lab, hosts: [Host, ...Host[]]): Promise<Cluster> {
  const [first, ...others] = hosts;
  await Promise.all(hosts.map(installKubeadmPackages));
  const endpoint = `${first.ip}:6443`;
  const nodeRegistration = { imagePullPolicy: 'Never', ignorePreflightErrors: IGNORED_CHECKS };
  const programs = { extraVolumes: [{ name: 'programs', hostPath: '/opt/lab/cache', mountPath: '/opt/lab/cache' }] };
  await kubeadm(first, 'init --upload-certs', [
    {
      ...{ apiVersion, kind: 'InitConfiguration', nodeRegistration, skipPhases: ['addon'] },
      ...{ bootstrapTokens: [{ token: TOKEN }], certificateKey: CERTIFICATE_KEY },
      localAPIEndpoint: { advertiseAddress: first.ip },
    },
    {
      ...{ apiVersion, kind: 'ClusterConfiguration', kubernetesVersion: KUBERNETES_VERSION, imageRepository: REGISTRY },
      ...{ controlPlaneEndpoint: endpoint, encryptionAlgorithm: 'ECDSA-P256', etcd: { local: { imageTag: ETCD_TAG } } },
      ...{ apiServer: programs, controllerManager: programs, scheduler: programs },
      ...{ dns: { disabled: true }, proxy: { disabled: true } },
    },
    {
      ...{ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...KUBELET_LIMITS },
      ...{ cgroupDriver: 'cgroupfs', fileCheckFrequency: '1s' },
    },
  ]);
  const join = (host: Host) =>
    kubeadm(host, 'join', [
      {
        ...{ apiVersion, kind: 'JoinConfiguration', nodeRegistration },
        discovery: { bootstrapToken: { apiServerEndpoint: endpoint, token: TOKEN, unsafeSkipCAVerification: true } },
        controlPlane: { certificateKey: CERTIFICATE_KEY, localAPIEndpoint: { advertiseAddress: host.ip } },
      },
    ]);
  const joins: Promise<void>[] = [];
  for (const host of others) {
    joins.push(join(host));
    await Promise.race([joins.at(-1), votes(host)]);
  }
  await Promise.all(joins);
  await kubectl(first, 'delete secrets --namespace kube-system --all');
  const cluster = new Cluster(lab, hosts);
  await cluster.assertHealthy(hosts);
  return cluster;
}

/** The next host may join while this one's API server is still starting. */
function votes(host: Host): Promise<unknown> {
  const healthy = async () => (await host.trySh('curl -sf -m 2 http://127.0.0.1:2381/health')).code === 0;
  return waitFor(`a voter on ${host.name}`, healthy, { timeoutMs: 180_000, intervalMs: 500 });
}

/** Asks the host's own API server. */
export function kubectl(host: Host, args: string): Promise<string> {
  return host.sh(`kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://${host.ip}:6443 ${args}`);
}

/** Asks twice a second, until it is stopped, whether any of the API servers is ready. */
export function watchApi(lab: Lab, hosts: Host[]): { stop(): Promise<{ asked: number; unserved: number }> } {
  const counts = { asked: 0, unserved: 0 };
  let watching = true;
  const anyReady = `for ip; do curl -skf -m 1 "https://$ip:6443/readyz" && exit; done; exit 1`;
  const watch = async () => {
    for (; watching; await sleep(500)) {
      const { code } = await lab.exec('sh', ['-c', anyReady, 'sh', ...hosts.map(({ ip }) => ip)]);
      counts.asked++;
      if (code !== 0) counts.unserved++;
    }
    return counts;
  };
  const done = watch();
  return {
    stop() {
      watching = false;
      return done;
    },
  };
}
