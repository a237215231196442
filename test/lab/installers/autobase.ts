import { envLines, type Layout, pairFiles, tlsSettings, unitFile } from './layout.js';

export const AUTOBASE_TLS = '/etc/etcd/tls';
const SERVER: [string, string] = [`${AUTOBASE_TLS}/server.crt`, `${AUTOBASE_TLS}/server.key`];

/** autobase, with etcd on the database hosts. Its keys are `rsa-4096`. */
export const autobase: Layout = {
  unit: 'etcd',
  binDir: '/usr/local/bin',
  user: 'etcd',
  dirs: ['/etc/etcd', '/var/lib/etcd'],
  dataDir: '/var/lib/etcd',
  token: 'etcd-postgres-cluster',
  loopback: true,
  tlsByDefault: true,
  caName: 'Autobase CA',
  memberName: (host) => host.name.split('.')[0] as string,
  tlsSettings: () => ({ ...tlsSettings(`${AUTOBASE_TLS}/ca.crt`, SERVER), 'peer-client-cert-auth': false }),

  // One certificate names all members, and only the first host has the CA's key.
  async certificates({ hosts, ca, issue, namesOf }) {
    const names = [...hosts.flatMap(namesOf), 'localhost', '127.0.0.1'];
    const [cert, key] = pairFiles(SERVER, await issue({ cn: 'etcd', subject: '/O=Autobase', names }), 'etcd');
    const files = [{ path: `${AUTOBASE_TLS}/ca.crt`, content: ca.cert, owner: 'etcd' }, cert, { ...key, mode: 0o400 }];
    const caKey = { path: `${AUTOBASE_TLS}/ca.key`, content: ca.key, mode: 0o600 };
    return hosts.map((_, index) => (index === 0 ? [...files, caKey] : files));
  },

  config: (settings) => [
    { path: '/etc/etcd/etcd.conf', content: envLines({ ...settings, 'auto-compaction-retention': 1 }, '"') },
    unitFile('/etc/systemd/system/etcd.service', 'Etcd Server', [
      'Type=notify',
      'WorkingDirectory=/var/lib/etcd',
      'EnvironmentFile=-/etc/etcd/etcd.conf',
      'User=etcd',
      'ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/local/bin/etcd"',
      'Restart=on-failure',
      'RestartSec=10',
      'TimeoutStartSec=180',
      'LimitNOFILE=65536',
    ]),
  ],
};
