import { stringify } from 'yaml';
import { type Layout, type Settings, tlsSettings, unitFile } from './layout.js';
import { certificatePerHost, MEMBER } from './per-host.js';

/** In a config file, the TLS settings of each port have a section of their own. */
function nest(settings: Settings): object {
  const config: Record<string, Settings | Settings[string]> = {};
  for (const [flag, value] of Object.entries(settings)) {
    const [, peer, name] = /^(peer-)?(cert-file|key-file|trusted-ca-file|client-cert-auth)$/.exec(flag) ?? [];
    const section = `${peer ? 'peer' : 'client'}-transport-security`;
    if (name) config[section] = { ...(config[section] as Settings), [name]: value };
    else config[flag] = value;
  }
  return config;
}

/** A hand-made install that uses --config-file. */
export const configfile: Layout = {
  unit: 'etcd',
  binDir: '/usr/local/bin',
  user: 'etcd',
  dirs: ['/var/lib/etcd'],
  dataDir: '/var/lib/etcd/data',
  token: 'etcd-cluster',
  loopback: true,
  tlsByDefault: true,
  caName: 'etcd-ca',
  tlsSettings: () => tlsSettings('/etc/etcd/pki/ca.crt', MEMBER),
  certificates: certificatePerHost,

  config: (settings) => [
    { path: '/etc/etcd/etcd.yml', content: `# Settings for etcd\n${stringify(nest(settings), { lineWidth: 0 })}` },
    unitFile('/etc/systemd/system/etcd.service', 'etcd', [
      'Type=notify',
      'User=etcd',
      'ExecStart=/usr/local/bin/etcd --config-file /etc/etcd/etcd.yml',
      'Restart=on-failure',
      'RestartSec=5',
    ]),
  ],
};
