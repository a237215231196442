import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { configfile } from './configfile.js';
import { commandLines } from './flags.js';
import { envLines, type Layout, type Settings, unitFile } from './layout.js';
import { homeMade } from './per-host.js';

// Layouts from etcd's own repository and documentation.

const UNIT = '/etc/systemd/system/etcd.service';
const WORKING_DIRECTORY = '/var/lib/etcd';

/** The guides give a command and no unit. This is the least that runs one as a service. */
function serviceFor(command: string) {
  return unitFile(UNIT, 'etcd', [
    'Type=notify',
    'User=etcd',
    `WorkingDirectory=${WORKING_DIRECTORY}`,
    `ExecStart=${command}`,
    'Restart=on-failure',
    'RestartSec=5',
  ]);
}

/** contrib/systemd/etcd.service, which names a member after its machine ID. A drop-in holds the other settings. */
export const contrib: Layout = {
  ...homeMade,
  binDir: '/usr/bin',
  memberName: (host) => readFileSync(join(host.disk, 'etc/machine-id'), 'utf8').trim(),

  config: ({ name: _name, 'data-dir': _dataDir, ...settings }) => [
    unitFile('/usr/lib/systemd/system/etcd.service', 'etcd key-value store', [
      'User=etcd',
      'Type=notify',
      'Environment=ETCD_DATA_DIR=/var/lib/etcd',
      'Environment=ETCD_NAME=%m',
      'ExecStart=/usr/bin/etcd',
      'Restart=always',
      'RestartSec=10s',
      'LimitNOFILE=40000',
    ]),
    {
      path: `${UNIT}.d/20-cluster.conf`,
      content: `[Service]\n${envLines(settings).replace(/^.+$/gm, 'Environment="$&"')}`,
    },
  ],
};

/** etcd.conf.yml.sample, filled in. Unused keys stay empty, `data-dir` among them, and its cipher suites are all RSA. */
export const sampleConfig: Layout = {
  ...homeMade,
  dataDir: WORKING_DIRECTORY,

  config({ 'data-dir': _dataDir, ...settings }, host, version) {
    const [file] = configfile.config(settings, host, version);
    const config = {
      'data-dir': null,
      'wal-dir': null,
      discovery: null,
      'discovery-srv': null,
      ...parse(file.content),
      'strict-reconfig-check': false,
      'log-outputs': ['stderr'],
      'force-new-cluster': false,
      'cipher-suites': ['TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256', 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384'],
    };
    return [
      { path: '/etc/etcd/etcd.conf.yml', content: stringify(config, { lineWidth: 0, nullStr: '' }) },
      serviceFor('/usr/local/bin/etcd --config-file=/etc/etcd/etcd.conf.yml'),
    ];
  },
};

/** The clustering guide's members are infra0, infra1 and so on. With no `--data-dir`, etcd uses ./NAME.etcd. */
function fromClusteringGuide(change: (settings: Settings) => Settings): Layout {
  return {
    ...homeMade,
    dataDir: WORKING_DIRECTORY,
    token: 'etcd-cluster-1',
    memberName: (_host, index) => `infra${index}`,
    config: ({ 'data-dir': _dataDir, ...settings }) => [
      serviceFor(commandLines('/usr/local/bin/etcd', change(settings))),
    ],
  };
}

/** The clustering guide's "Static". */
export const staticGuide = fromClusteringGuide((settings) => settings);

/** Its "Automatic certificates": each member signs its own, and keeps them in its data directory. */
export const autoTls: Layout = {
  ...staticGuide,
  tlsSettings: () => ({ 'auto-tls': true, 'peer-auto-tls': true }),
  certificates: async () => [],
};

export const SRV_DOMAIN = 'example.com';

/** Its "DNS discovery". The hosts need `serveSrvRecords`, and their names in their URLs. */
export const discoverySrv = fromClusteringGuide(({ 'initial-cluster': _list, ...settings }) => ({
  'discovery-srv': SRV_DOMAIN,
  ...settings,
}));

/** The security guide's examples give the data directory as the member's name alone, a relative path. */
export const relativeDataDir = fromClusteringGuide((settings) => ({ ...settings, 'data-dir': settings.name }));
