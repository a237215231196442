import { debian } from './debian.js';
import { commandLines } from './flags.js';
import { envLines, type Layout, unitFile } from './layout.js';
import { homeMade } from './per-host.js';

// What administrators write themselves. No installer is behind these.

const UNIT = '/etc/systemd/system/etcd.service';

/** Debian's package, set up with `systemctl edit`: %H stands in the URLs, and a later drop-in replaces the command. */
export const dropIns: Layout = {
  ...debian,
  tlsByDefault: true,

  config({ name: _name, 'data-dir': _dataDir, ...settings }, host, version) {
    const { 'heartbeat-interval': heartbeat, 'election-timeout': election, ...rest } = settings;
    for (const flag of ['initial-advertise-peer-urls', 'advertise-client-urls']) {
      rest[flag] = `${rest[flag]}`.replace(host.name, '%H');
    }
    const command = `/usr/bin/etcd --heartbeat-interval ${heartbeat} --election-timeout ${election}`;
    return [
      ...debian.config({}, host, version),
      {
        path: `${UNIT}.d/10-cluster.conf`,
        content: `[Service]\n${envLines(rest).replace(/^.+$/gm, 'Environment=$&')}`,
      },
      { path: `${UNIT}.d/override.conf`, content: `[Service]\nExecStart=\nExecStart=${command}\n` },
    ];
  },
};

const SCRIPT = '/usr/local/sbin/start-etcd';
const scriptUnit = (...more: string[]) =>
  unitFile(UNIT, 'etcd', ['Type=notify', 'User=etcd', ...more, `ExecStart=${SCRIPT}`, 'Restart=on-failure']);

/** The unit runs a script, and the script holds the flags. */
export const wrapperScript: Layout = {
  ...homeMade,
  config: (settings) => [
    {
      path: SCRIPT,
      content: `#!/bin/sh\nset -e\nulimit -n 4096\nexec ${commandLines('/usr/local/bin/etcd', settings)}\n`,
      mode: 0o755,
    },
    scriptUnit(),
  ],
};

/** The unit runs a script that only prepares the process. The settings are in the unit's environment file. */
export const thinWrapper: Layout = {
  ...homeMade,
  config: (settings) => [
    { path: SCRIPT, content: '#!/bin/bash\nexport GOMAXPROCS=$(nproc)\nexec /usr/local/bin/etcd "$@"\n', mode: 0o755 },
    { path: '/etc/etcd/etcd.env', content: envLines(settings) },
    scriptUnit('EnvironmentFile=/etc/etcd/etcd.env'),
  ],
};

export const OWN_WAL = '/srv/fast/etcd-wal';
export const OWN_LOG = '/var/log/etcd/etcd.log';

/** An unprivileged etcd whose WAL and log file are in directories that only root can make. It needs 3.5. */
export const ownDirectories: Layout = {
  ...homeMade,
  dirs: ['/var/lib/etcd', OWN_WAL.replace(/\/[^/]+$/, ''), '/var/log/etcd'],
  config: (settings) => [
    {
      path: '/etc/etcd/etcd.env',
      content: envLines({ ...settings, 'wal-dir': OWN_WAL, 'log-outputs': `stderr,${OWN_LOG}` }),
    },
    unitFile(UNIT, 'etcd', [
      'Type=notify',
      'User=etcd',
      'EnvironmentFile=/etc/etcd/etcd.env',
      'ExecStart=/usr/local/bin/etcd',
      'Restart=on-failure',
    ]),
  ],
};
