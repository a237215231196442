import { type Layout, pairFiles, tlsSettings, unitFile } from './layout.js';

const pairIn = (dir: string, name: string): [string, string] => [`${dir}/${name}.pem`, `${dir}/${name}-key.pem`];

/** The guide spells its flags in three ways. */
function spell([flag, value]: [string, unknown]): string {
  if (value === true) return `--${flag}`;
  return /^(name|initial-cluster.*|.*-urls)$/.test(flag) ? `--${flag} ${value}` : `--${flag}=${value}`;
}

/** Kubernetes the Hard Way, 2021 edition: flags in the unit, and one certificate from Kubernetes' own CA. */
export const hardway: Layout = {
  unit: 'etcd',
  binDir: '/usr/local/bin',
  user: 'root',
  dirs: ['/var/lib/etcd'],
  dataDir: '/var/lib/etcd',
  token: 'etcd-cluster-0',
  loopback: true,
  tlsByDefault: true,
  caName: 'Kubernetes',
  tlsSettings: () => tlsSettings('/etc/etcd/ca.pem', pairIn('/etc/etcd', 'kubernetes')),

  async certificates({ hosts, ca, issue, namesOf }) {
    const addresses = hosts.flatMap((host) => namesOf(host).slice(1));
    const names = ['10.32.0.1', ...addresses, '127.0.0.1', 'kubernetes', 'kubernetes.default'];
    const shared = await issue({ cn: 'kubernetes', names });
    return hosts.map(() => [
      { path: '/etc/etcd/ca.pem', content: ca.cert },
      ...pairFiles(pairIn('/etc/etcd', 'kubernetes'), shared),
      ...pairFiles(pairIn('/var/lib/kubernetes', 'kubernetes'), shared),
      ...pairFiles(pairIn('/var/lib/kubernetes', 'ca'), ca),
    ]);
  },

  config: (settings) => [
    unitFile('/etc/systemd/system/etcd.service', 'etcd', [
      'Type=notify',
      ['ExecStart=/usr/local/bin/etcd', ...Object.entries(settings).map(spell)].join(' \\\n  '),
      'Restart=on-failure',
      'RestartSec=5',
    ]),
  ],
};
