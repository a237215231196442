import { artifact, artifactOnHost } from '../cache.js';
import type { Host, HostFile } from '../host.js';
import type { Lab } from '../lab.js';
import type { KeyPair } from '../pki.js';
import { checked, type RunOptions, waitFor } from '../process.js';
import type { InstalledCluster } from './cluster.js';
import { KUBESPRAY_CA, kubesprayPair } from './kubespray.js';
import { pairFiles, unitFile } from './layout.js';

const DIR = '/var/lib/kubernetes';
const SERVING: [string, string] = [`${DIR}/kubernetes.pem`, `${DIR}/kubernetes-key.pem`];
const TOKEN = 'lab-admin-token';
const shared = new WeakMap<Lab, Promise<[KeyPair, string]>>();

export class KubeApiserver {
  constructor(
    readonly host: Host,
    /** An administrator's, on the operator's side. */
    readonly kubeconfig: string,
  ) {}

  async ready(): Promise<boolean> {
    return (
      (await this.host.lab.exec('curl', ['-sk', '-m', '5', `https://${this.host.ip}:6443/readyz`])).stdout === 'ok'
    );
  }

  async waitReady(): Promise<void> {
    await waitFor(`kube-apiserver on ${this.host.name}`, () => this.ready(), { timeoutMs: 120_000, intervalMs: 250 });
  }

  async kubectl(args: string[], options?: RunOptions): Promise<string> {
    const kubectl = `${await artifact('kubernetes')}/usr/bin/kubectl`;
    return checked('kubectl', await this.host.lab.exec(kubectl, [`--kubeconfig=${this.kubeconfig}`, ...args], options));
  }
}

/** Links kube-apiserver, kubelet, kubeadm and kubectl into /usr/local/bin. */
export async function installKubernetesBinaries(host: Host): Promise<void> {
  await host.sh(`ln -sf ${await artifactOnHost('kubernetes')}/usr/bin/* /usr/local/bin/`);
}

/** Where the cluster's installer keeps an API server's CA file, certificate and key for etcd. */
function etcdPaths(host: Host, { options }: InstalledCluster): [string, string, string] {
  if (options.layout === 'hardway') return [`${DIR}/ca.pem`, ...SERVING];
  if (options.layout === 'kubespray') return [KUBESPRAY_CA, ...kubesprayPair('node', host)];
  return [`${DIR}/etcd-ca.pem`, `${DIR}/etcd-client.pem`, `${DIR}/etcd-client-key.pem`];
}

/** The real kube-apiserver, as Kubernetes the Hard Way runs it. Certificates already on the host are kept. */
export async function installKubeApiserver(host: Host, cluster = host.lab.cluster): Promise<KubeApiserver> {
  if (!cluster) throw new Error('Install a cluster before its API servers');
  const { lab } = host;
  const pending = shared.get(lab) ?? Promise.all([lab.pki.newCa({ cn: 'Kubernetes' }), lab.pki.newKey()]);
  shared.set(lab, pending);
  const [ownCa, serviceAccountKey] = await pending;
  const ca = (cluster.options.layout === 'hardway' && cluster.ca) || ownCa;
  await installKubernetesBinaries(host);

  const files: HostFile[] = [
    { path: `${DIR}/service-account-key.pem`, content: serviceAccountKey, mode: 0o600 },
    { path: `${DIR}/tokens.csv`, content: `${TOKEN},admin,admin,system:masters\n`, mode: 0o600 },
  ];
  const supply = async ([caFile, ...pair]: [string, string, string], signer: KeyPair) => {
    if (await host.exists(pair[0])) return;
    const leaf = await lab.pki.issue(signer, {
      cn: 'kubernetes',
      names: [host.name, ...host.ips, '127.0.0.1', 'localhost'],
    });
    await host.writeAll([{ path: caFile, content: signer.cert }, ...pairFiles(pair, leaf)]);
  };
  await supply([`${DIR}/ca.pem`, ...SERVING], ca);
  const etcd = etcdPaths(host, cluster);
  if (cluster.ca) await supply(etcd, cluster.ca);

  const flags = [
    `advertise-address=${host.ip}`,
    'authorization-mode=Node,RBAC',
    'bind-address=0.0.0.0',
    `client-ca-file=${DIR}/ca.pem`,
    ...(cluster.ca ? [`etcd-cafile=${etcd[0]}`, `etcd-certfile=${etcd[1]}`, `etcd-keyfile=${etcd[2]}`] : []),
    `etcd-servers=${cluster.running().map(({ url }) => url)}`,
    `service-account-issuer=https://kubernetes.default`,
    `service-account-key-file=${DIR}/service-account-key.pem`,
    `service-account-signing-key-file=${DIR}/service-account-key.pem`,
    'service-cluster-ip-range=10.32.0.0/24',
    `tls-cert-file=${SERVING[0]}`,
    `tls-private-key-file=${SERVING[1]}`,
    `token-auth-file=${DIR}/tokens.csv`,
  ];
  const command = ['ExecStart=/usr/local/bin/kube-apiserver', ...flags.map((flag) => `--${flag}`)].join(' \\\n  ');
  const service = [command, 'Restart=on-failure', 'RestartSec=5'];
  await host.writeAll([
    ...files,
    unitFile('/etc/systemd/system/kube-apiserver.service', 'Kubernetes API Server', service),
  ]);
  await host.sh('systemctl enable --quiet --now kube-apiserver');

  const server = { server: `https://${host.ip}:6443`, 'certificate-authority-data': btoa(ca.cert) };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'lab', cluster: server }],
    users: [{ name: 'admin', user: { token: TOKEN } }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'admin' } }],
    'current-context': 'lab',
  };
  const apiserver = new KubeApiserver(host, lab.file(`kubeconfig-${host.name}`, JSON.stringify(kubeconfig)));
  await apiserver.waitReady();
  return apiserver;
}
