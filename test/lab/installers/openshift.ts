import type { HostFile } from '../host.js';
import { envLines, type Layout, pairFiles, tlsSettings, unitFile } from './layout.js';

const SERVER: [string, string] = ['/etc/etcd/server.crt', '/etc/etcd/server.key'];
const PEER: [string, string] = ['/etc/etcd/peer.crt', '/etc/etcd/peer.key'];

// The rpm's unit repeats three variables as flags, which etcd refuses from 3.4 on.
const REPEATED = ['name', 'data-dir', 'listen-client-urls']
  .map((flag) => ` --${flag}=\\"\${ETCD_${flag.toUpperCase().replaceAll('-', '_')}}\\"`)
  .join('');

/** openshift-ansible 3.9 on rpm hosts. Its server certificates are not fit for a client. */
export const openshift: Layout = {
  unit: 'etcd',
  binDir: '/usr/bin',
  user: 'etcd',
  dirs: ['/etc/etcd', '/var/lib/etcd'],
  dataDir: '/var/lib/etcd/',
  token: 'etcd-cluster-1',
  loopback: false,
  tlsByDefault: true,
  caName: 'etcd-signer@1500000000',
  tlsSettings: () => tlsSettings('/etc/etcd/ca.crt', SERVER, PEER),

  certificates: ({ hosts, ca, issue, namesOf }) =>
    Promise.all(
      hosts.map(async (host, index): Promise<HostFile[]> => {
        const leaf = { cn: host.name, names: namesOf(host) };
        const [server, peer] = await Promise.all([issue({ ...leaf, usages: ['serverAuth'] }), issue(leaf)]);
        const own = [
          { path: '/etc/etcd/ca.crt', content: ca.cert },
          ...pairFiles(SERVER, server),
          ...pairFiles(PEER, peer),
        ];
        return [
          ...own.map((file) => ({ ...file, mode: 0o600, owner: 'etcd' })),
          ...(index === 0 ? pairFiles(['/etc/etcd/ca/ca.crt', '/etc/etcd/ca/ca.key'], ca) : []),
        ];
      }),
    ),

  config: (settings, _host, version) => [
    { path: '/etc/etcd/etcd.conf', content: `#[member]\n#ETCD_SNAPSHOT_COUNT=10000\n${envLines(settings)}` },
    unitFile('/usr/lib/systemd/system/etcd.service', 'Etcd Server', [
      'Type=notify',
      'WorkingDirectory=/var/lib/etcd/',
      'EnvironmentFile=-/etc/etcd/etcd.conf',
      'User=etcd',
      `ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd${version < '3.4' ? REPEATED : ''}"`,
      'Restart=on-failure',
      'LimitNOFILE=65536',
    ]),
  ],
};
