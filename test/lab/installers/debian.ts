import { envLines, type Layout, tlsSettings, unitFile } from './layout.js';
import { certificatePerHost, MEMBER } from './per-host.js';

/** Debian's etcd-server package. With no settings, this is how the package leaves a host. */
export const debian: Layout = {
  unit: 'etcd',
  binDir: '/usr/bin',
  user: 'etcd',
  dirs: ['/var/lib/etcd'],
  dataDir: '/var/lib/etcd/default',
  token: 'etcd-cluster',
  loopback: true,
  tlsByDefault: false,
  caName: 'etcd-ca',
  tlsSettings: () => tlsSettings('/etc/etcd/pki/ca.crt', MEMBER),
  certificates: certificatePerHost,

  // The name and the data directory come from the unit.
  config: ({ name: _name, 'data-dir': _dataDir, ...settings }) => [
    { path: '/etc/default/etcd', content: `## Settings for etcd\n# ETCD_NAME="hostname"\n${envLines(settings, '"')}` },
    unitFile('/usr/lib/systemd/system/etcd.service', 'etcd - highly-available key value store', [
      'Environment=DAEMON_ARGS=',
      'Environment=ETCD_NAME=%H',
      'Environment=ETCD_DATA_DIR=/var/lib/etcd/default',
      'EnvironmentFile=-/etc/default/%p',
      'Type=notify',
      'User=etcd',
      'PermissionsStartOnly=true',
      'ExecStart=/usr/bin/etcd $DAEMON_ARGS',
      'Restart=on-abnormal',
      'LimitNOFILE=65536',
    ]),
  ],
};
