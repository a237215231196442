import type { Host, HostFile } from '../host.js';
import { envLines, type Layout, pairFiles, tlsSettings, unitFile } from './layout.js';

const SSL = '/etc/ssl/etcd/ssl';
const SERVICE_NAMES = ['etcd', 'etcd.kube-system', 'etcd.kube-system.svc', 'etcd.kube-system.svc.cluster.local'];

export const KUBESPRAY_CA = `${SSL}/ca.pem`;

export function kubesprayPair(use: string, host: Host): [string, string] {
  return [`${SSL}/${use}-${host.name}.pem`, `${SSL}/${use}-${host.name}-key.pem`];
}

function etcdctlLines(host: Host): string {
  const [cert, key] = kubesprayPair('admin', host);
  const lines = ['ENDPOINTS=https://127.0.0.1:2379', `CACERT=${KUBESPRAY_CA}`, `KEY=${key}`, `CERT=${cert}`];
  return `\n# For etcdctl\n${lines.map((line) => `ETCDCTL_${line}\n`).join('')}`;
}

/** Its wrapper names the host's own admin certificate. */
function etcdctlWrapper(host: Host): HostFile {
  const [cert, key] = kubesprayPair('admin', host);
  const content = `#!/bin/bash\nexec etcdctl --cacert ${KUBESPRAY_CA} \\\n  --cert ${cert} \\\n  --key ${key} "$@"\n`;
  return { path: '/usr/local/bin/etcdctl.sh', content, mode: 0o755 };
}

function layoutOf(unit: string): Layout {
  return {
    unit,
    binDir: '/usr/local/bin',
    user: 'root',
    dirs: [`/var/lib/${unit}`],
    dataDir: `/var/lib/${unit}`,
    token: `k8s_${unit}`,
    loopback: true,
    tlsByDefault: true,
    caName: 'etcd-ca',
    memberName: (_host, index) => `etcd${index + 1}${unit.slice('etcd'.length)}`,
    tlsSettings: (host) => tlsSettings(KUBESPRAY_CA, kubesprayPair('member', host)),

    // Every leaf has the same names, and every host gets every key.
    async certificates({ hosts, ca, issue, namesOf }) {
      const names = ['localhost', ...hosts.flatMap(namesOf), ...SERVICE_NAMES, '127.0.0.1', '::1'];
      const leaves = hosts.flatMap((host) =>
        ['member', 'admin', 'node'].map(async (use) =>
          pairFiles(kubesprayPair(use, host), await issue({ cn: `etcd-${use}-${host.name.split('.')[0]}`, names })),
        ),
      );
      const files = [...pairFiles([KUBESPRAY_CA, `${SSL}/ca-key.pem`], ca), ...(await Promise.all(leaves)).flat()];
      return hosts.map(() => files);
    },

    config: (settings, host) => [
      {
        path: `/etc/${unit}.env`,
        content: envLines(settings) + (unit === 'etcd' ? etcdctlLines(host) : ''),
        mode: 0o640,
      },
      etcdctlWrapper(host),
      unitFile(`/etc/systemd/system/${unit}.service`, unit, [
        'Type=notify',
        'User=root',
        `EnvironmentFile=/etc/${unit}.env`,
        'ExecStart=/usr/local/bin/etcd',
        'NotifyAccess=all',
        'Restart=always',
        'RestartSec=10s',
        'LimitNOFILE=40000',
      ]),
    ],
  };
}

/** kubespray with `etcd_deployment_type: host`. */
export const kubespray = layoutOf('etcd');

/** Its second cluster, which shares the first one's certificates. */
export const kubesprayEvents: Layout = { ...layoutOf('etcd-events'), ports: { client: 2383, peer: 2382 } };
