import { commandLines } from './flags.js';
import { type Layout, pairFiles, type Settings, tlsSettings, unitFile } from './layout.js';

/** cfssl makes one certificate, which names every member's address. Every host gets it, and the CA's key. */
function sharedCertificate(pair: [string, string], caDir: string): Layout['certificates'] {
  return async ({ hosts, ca, issue }) => {
    const shared = await issue({ cn: 'etcd', names: [...hosts.map((host) => host.ip), '127.0.0.1'] });
    return hosts.map(() => [...pairFiles([`${caDir}/ca.pem`, `${caDir}/ca-key.pem`], ca), ...pairFiles(pair, shared)]);
  };
}

function withPlainLoopback(settings: Settings): Settings {
  return { ...settings, 'listen-client-urls': `${settings['listen-client-urls']},http://127.0.0.1:2379` };
}

const KUBEASZ_DIR = '/etc/kubernetes/ssl';
const KUBEASZ_PAIR: [string, string] = [`${KUBEASZ_DIR}/etcd.pem`, `${KUBEASZ_DIR}/etcd-key.pem`];

/** kubeasz 3, on a host that is also a master: members are named after their address, and `--wal-dir=` is empty. */
export const kubeasz: Layout = {
  unit: 'etcd',
  binDir: '/opt/kube/bin',
  user: 'root',
  dirs: ['/var/lib/etcd'],
  dataDir: '/var/lib/etcd',
  token: 'etcd-cluster-0',
  loopback: false,
  tlsByDefault: true,
  caName: 'kubernetes-ca',
  memberName: (host) => `etcd-${host.ip}`,
  certificates: sharedCertificate(KUBEASZ_PAIR, KUBEASZ_DIR),

  tlsSettings() {
    const all = Object.entries(tlsSettings(`${KUBEASZ_DIR}/ca.pem`, KUBEASZ_PAIR));
    return Object.fromEntries(all.filter(([flag]) => !flag.endsWith('client-cert-auth')));
  },

  config: (settings) => [
    unitFile('/etc/systemd/system/etcd.service', 'Etcd Server', [
      'Type=notify',
      'WorkingDirectory=/var/lib/etcd',
      `ExecStart=${commandLines('/opt/kube/bin/etcd', { ...withPlainLoopback(settings), 'wal-dir': '' })}`,
      'Restart=always',
      'RestartSec=15',
      'LimitNOFILE=65536',
    ]),
  ],
};

const OPSNULL_CA_DIR = '/etc/kubernetes/cert';
const OPSNULL_PAIR: [string, string] = ['/etc/etcd/cert/etcd.pem', '/etc/etcd/cert/etcd-key.pem'];
const OPSNULL_DATA = '/data/k8s/etcd/data';
export const OPSNULL_WAL = '/data/k8s/etcd/wal';

/** opsnull's guide follow-me-install-kubernetes-cluster. It is much like kubeasz, with the WAL in a directory apart. */
export const opsnull: Layout = {
  unit: 'etcd',
  binDir: '/opt/k8s/bin',
  user: 'root',
  dirs: [OPSNULL_DATA, OPSNULL_WAL],
  dataDir: OPSNULL_DATA,
  token: 'etcd-cluster-0',
  loopback: false,
  tlsByDefault: true,
  caName: 'kubernetes-ca',
  tlsSettings: () => tlsSettings(`${OPSNULL_CA_DIR}/ca.pem`, OPSNULL_PAIR),
  certificates: sharedCertificate(OPSNULL_PAIR, OPSNULL_CA_DIR),

  config: (settings) => [
    unitFile('/etc/systemd/system/etcd.service', 'Etcd Server', [
      'Type=notify',
      `WorkingDirectory=${OPSNULL_DATA}`,
      `ExecStart=${commandLines('/opt/k8s/bin/etcd', { 'wal-dir': OPSNULL_WAL, ...withPlainLoopback(settings) })}`,
      'Restart=on-failure',
      'RestartSec=5',
      'LimitNOFILE=65536',
    ]),
  ],
};
