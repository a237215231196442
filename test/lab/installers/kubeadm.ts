import { artifactOnHost } from '../cache.js';
import { Cluster } from '../cluster.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import { KubeApiserver } from './kube-apiserver.js';
import { ETCD_TAG, KUBERNETES_VERSION, REGISTRY } from './kubelet.js';

// The real kubeadm makes the certificates and manifests, phase by phase. Each host needs `installKubelet` first.

const PKI = '/etc/kubernetes/pki';
export const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
export const APISERVER_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

async function kubeadm(host: Host, cluster: object, phases: string[]): Promise<void> {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const programs = await artifactOnHost('kubernetes');
  const documents = [
    {
      ...{ apiVersion, kind: 'InitConfiguration' },
      localAPIEndpoint: { advertiseAddress: host.ip },
      nodeRegistration: {
        name: host.name,
        criSocket: 'unix:///run/containerd/containerd.sock',
        imagePullPolicy: 'Never',
      },
    },
    {
      ...{ apiVersion, kind: 'ClusterConfiguration', kubernetesVersion: KUBERNETES_VERSION, imageRepository: REGISTRY },
      encryptionAlgorithm: 'ECDSA-P256',
      apiServer: { extraVolumes: [{ name: 'programs', hostPath: programs, mountPath: programs, readOnly: true }] },
      ...cluster,
    },
  ];
  await host.write('/root/kubeadm.yaml', documents.map((each) => JSON.stringify(each)).join('\n---\n'));
  await host.sh(phases.map((phase) => `kubeadm init phase ${phase} --config /root/kubeadm.yaml`).join('\n'));
}

async function copy(from: Host, to: Host, files: string[]): Promise<void> {
  for (const file of files) await to.write(`${PKI}/${file}`, await from.read(`${PKI}/${file}`), { mode: 0o600 });
}

/** With `external`, the CA key stays on the first host alone, as kubeadm's guide has it. */
export async function installKubeadmEtcd(
  lab: Lab,
  hosts: [Host, ...Host[]],
  { external = false } = {},
): Promise<Cluster> {
  const [first, ...others] = hosts;
  const initial = hosts.map(({ name, ip }) => `${name}=https://${ip}:2380`).join();
  const extraArgs = others.length > 0 ? [{ name: 'initial-cluster', value: initial }] : [];
  const config = { etcd: { local: { imageTag: ETCD_TAG, extraArgs } } };
  const leaves = ['etcd-server', 'etcd-peer', 'etcd-healthcheck-client', 'apiserver-etcd-client'];
  await kubeadm(first, config, ['certs etcd-ca']);
  await Promise.all(
    hosts.map(async (host) => {
      if (host !== first) await copy(first, host, ['etcd/ca.crt', 'etcd/ca.key']);
      await kubeadm(host, config, [...leaves.map((leaf) => `certs ${leaf}`), 'etcd local']);
      if (external && host !== first) await host.sh(`rm ${PKI}/etcd/ca.key`);
    }),
  );
  const cluster = new Cluster(lab, hosts);
  await cluster.assertHealthy(hosts, { timeoutMs: 120_000 });
  return cluster;
}

/** An API server that uses its own host's member or, given `external` hosts, those. It also uploads kubeadm-config. */
export async function installKubeadmApiserver(host: Host, external: Host[] = []): Promise<KubeApiserver> {
  const endpoints = external.map(({ ip }) => `https://${ip}:2379`);
  const client = `${PKI}/apiserver-etcd-client`;
  const files = { caFile: `${PKI}/etcd/ca.crt`, certFile: `${client}.crt`, keyFile: `${client}.key` };
  const config = external[0] ? { etcd: { external: { endpoints, ...files } } } : {};
  if (external[0])
    await copy(external[0], host, ['etcd/ca.crt', 'apiserver-etcd-client.crt', 'apiserver-etcd-client.key']);
  await kubeadm(host, config, ['certs all', 'kubeconfig admin', 'kubeconfig super-admin', 'control-plane apiserver']);
  const kubeconfig = host.lab.file(`kubeconfig-${host.name}`, await host.read('/etc/kubernetes/super-admin.conf'));
  const apiserver = new KubeApiserver(host, kubeconfig);
  await apiserver.waitReady();
  await kubeadm(host, config, ['upload-config kubeadm']);
  return apiserver;
}
