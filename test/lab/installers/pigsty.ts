import { stringify } from 'yaml';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import { type Layout, pairFiles, unitFile } from './layout.js';

/** The default of `etcd_root_password`. */
export const PIGSTY_PASSWORD = 'Etcd.Root';
/** In the operator's directory, beside the inventory. */
export const PIGSTY_CA = 'files/pki/ca';
const TLS = {
  'cert-file': '/etc/etcd/server.crt',
  'key-file': '/etc/etcd/server.key',
  'trusted-ca-file': '/etc/etcd/ca.crt',
};

/** Pigsty. It turns on authentication once the members run, which is left to the test. */
export const pigsty: Layout = {
  unit: 'etcd',
  binDir: '/usr/bin',
  user: 'etcd',
  dirs: ['/etc/etcd', '/var/lib/etcd', '/data/etcd'],
  dataDir: '/data/etcd',
  token: 'etcd',
  loopback: true,
  tlsByDefault: true,
  caName: 'pigsty-ca',
  memberName: (_host, index) => `etcd-${index + 1}`,
  tlsSettings: () => TLS,

  // The CA's key is on no host.
  certificates({ hosts, ca, issue }) {
    hosts[0]?.lab.file(`${PIGSTY_CA}/ca.crt`, ca.cert);
    hosts[0]?.lab.file(`${PIGSTY_CA}/ca.key`, ca.key);
    return Promise.all(
      hosts.map(async (host, index) => {
        const cn = `etcd-${index + 1}`;
        const pair = await issue({
          cn,
          subject: '/O=pigsty/OU=etcd',
          names: ['127.0.0.1', 'localhost', ...host.ips, cn],
        });
        return [
          { path: TLS['trusted-ca-file'], content: ca.cert, owner: 'etcd' },
          ...pairFiles([TLS['cert-file'], TLS['key-file']], pair, 'etcd'),
        ];
      }),
    );
  },

  config(settings) {
    const plain = Object.fromEntries(Object.entries(settings).filter(([flag]) => !(flag in TLS)));
    const secured = settings['cert-file'] && { 'client-transport-security': TLS, 'peer-transport-security': TLS };
    const config = stringify({ ...plain, ...(secured || {}) }, { lineWidth: 0, aliasDuplicateObjects: false });
    const endpoints = `${settings['initial-cluster']}`.replace(/[^,=]+=/g, '').replaceAll(':2380', ':2379');
    const profile = [
      `export ETCDCTL_ENDPOINTS="${endpoints}"`,
      `export ETCDCTL_CACERT=${TLS['trusted-ca-file']} ETCDCTL_CERT=${TLS['cert-file']} ETCDCTL_KEY=${TLS['key-file']}`,
      '[ ! -r /etc/etcd/etcd.pass ] || export ETCDCTL_USER="root:$(cat /etc/etcd/etcd.pass)"',
    ];
    return [
      { path: '/etc/etcd/etcd.conf', content: `# Ansible managed\n\n${config}`, owner: 'etcd' },
      { path: '/etc/etcd/etcd.pass', content: `${PIGSTY_PASSWORD}\n`, mode: 0o640, owner: 'etcd' },
      { path: '/etc/profile.d/etcdctl.sh', content: `${profile.join('\n')}\n` },
      unitFile('/etc/systemd/system/etcd.service', 'Etcd Server', [
        'Type=notify',
        'WorkingDirectory=/data/etcd',
        'User=etcd',
        'ExecStart=/usr/bin/etcd --config-file /etc/etcd/etcd.conf',
        'Restart=on-failure',
        'RestartSec=5',
        'TimeoutStartSec=60',
        'LimitNOFILE=65536',
      ]),
    ];
  },
};

/** `pigsty.yml`, where hosts go by their addresses. `seqs` default to 1, 2, 3 and so on. */
export function pigstyInventory(
  lab: Lab,
  hosts: Host[],
  { seqs = [] as number[], vars = {}, groups = {} } = {},
): string {
  const members = Object.fromEntries(hosts.map(({ ip }, index) => [ip, { etcd_seq: seqs[index] ?? index + 1 }]));
  const connection = {
    ansible_user: 'root',
    ansible_ssh_private_key_file: lab.ssh.key,
    ansible_ssh_common_args: `-F ${lab.ssh.config}`,
  };
  const children = { etcd: { hosts: members, vars: { etcd_cluster: 'etcd' } }, ...groups };
  return lab.file('pigsty.yml', stringify({ all: { children, vars: { ...connection, ...vars } } }));
}
