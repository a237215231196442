import { envLines, type Layout, pairFiles, tlsSettings, unitFile } from './layout.js';

const pair = (name: string): [string, string] => [`/etc/etcd/pki/${name}.crt`, `/etc/etcd/pki/${name}.key`];
const CA = pair('ca');
const ETCDCTL = pair('etcdctl-etcd-client');

/** etcdadm with systemd. Its unit has no start timeout, so a start that waits for quorum never returns. */
export const etcdadm: Layout = {
  unit: 'etcd',
  binDir: '/opt/bin',
  user: 'root',
  dirs: ['/var/lib/etcd'],
  dataDir: '/var/lib/etcd',
  token: 'a3f1c09e',
  loopback: true,
  tlsByDefault: true,
  caName: 'etcd',
  tlsSettings: () => tlsSettings(CA[0], pair('server'), pair('peer')),

  certificates: ({ hosts, ca, issue, namesOf }) =>
    Promise.all(
      hosts.map(async (host) => [
        ...pairFiles(CA, ca),
        ...pairFiles(pair('server'), await issue({ cn: host.name, names: [...namesOf(host), '127.0.0.1'] })),
        ...pairFiles(pair('peer'), await issue({ cn: host.name, names: namesOf(host) })),
        ...pairFiles(ETCDCTL, await issue({ cn: `${host.name}-etcdctl`, usages: ['clientAuth'] })),
      ]),
    ),

  config: (settings) => [
    { path: '/etc/etcd/etcd.env', content: envLines(settings) },
    {
      path: '/etc/etcd/etcdctl.env',
      content: ['API=3', `CACERT=${CA[0]}`, `CERT=${ETCDCTL[0]}`, `KEY=${ETCDCTL[1]}`]
        .map((line) => `export ETCDCTL_${line}\n`)
        .join(''),
    },
    unitFile('/etc/systemd/system/etcd.service', 'etcd', [
      'Type=notify',
      'Restart=on-failure',
      'RestartSec=5s',
      'TimeoutStartSec=0',
      'EnvironmentFile=/etc/etcd/etcd.env',
      'ExecStart=/opt/bin/etcd',
    ]),
  ],
};
