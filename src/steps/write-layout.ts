import { type ConfigFile, hostFacts, type Settings } from '../model/facts/facts.js';
import { FRESH_PKI } from '../model/facts/fresh-layout.js';
import { dataDirOf } from '../model/facts/settings.js';
import { plainValue } from '../platforms/config/edit.js';
import { envName } from '../platforms/config/env.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

interface WriteLayout {
  host: string;
  binary: string;
  settings: Settings;
}

const USER = 'etcd';
const ENV_FILE = '/etc/etcd/etcd.env';

function filesOf({ binary, settings }: WriteLayout): ConfigFile[] {
  const unit = `[Unit]
Description=etcd
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
User=${USER}
EnvironmentFile=${ENV_FILE}
ExecStart=${plainValue(binary)}
Restart=on-failure
RestartSec=2
TimeoutStartSec=0
LimitNOFILE=65536
UMask=0077
NoNewPrivileges=true
CapabilityBoundingSet=
ProtectSystem=strict
ReadWritePaths=${plainValue(dataDirOf(settings))}
ProtectHome=true
PrivateTmp=true
PrivateDevices=true
ProtectKernelTunables=true
ProtectKernelModules=true
ProtectControlGroups=true
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
RestrictNamespaces=true
LockPersonality=true

[Install]
WantedBy=multi-user.target
`;
  const env = Object.entries(settings).map(([name, value]) => `${envName(name)}=${plainValue(value)}\n`);
  const rest = { digest: '', owner: 'root:root', mode: '644' };
  return [
    { path: '/etc/systemd/system/etcd.service', syntax: 'unit', text: unit, ...rest },
    { path: ENV_FILE, syntax: 'env', text: env.join(''), ...rest },
  ];
}

/** The first member of a new cluster, on which the others are then modelled. */
export const writeLayout: StepKind<WriteLayout> = {
  kind: 'write-layout',
  sign: '+',
  describe: () => `create user ${USER}, and write a hardened etcd.service and ${ENV_FILE}`,
  edits: (params) => filesOf(params).map(({ path, text }) => ({ path, before: '', after: text })),

  simulate(params, facts) {
    const { host, binary, settings } = params;
    const state = { enabled: false, running: false, needs: [] };
    hostFacts(facts, host).etcd = {
      platform: 'systemd',
      service: 'etcd.service',
      user: USER,
      binary,
      settings,
      files: filesOf(params),
      ...state,
    };
  },

  async run(params, { fleet, journal }) {
    const dir = dataDirOf(params.settings);
    const script = sh`set -e
id -u ${USER} >/dev/null 2>&1 || useradd --system --user-group -M -d ${dir} -s /sbin/nologin ${USER}
mkdir -p ${FRESH_PKI} ${dir}; chown ${USER}: ${dir}; chmod 700 ${dir}`;
    await must(await fleet.shell(params.host), 'create the user and directories', script);
    await journal.write(
      params.host,
      '',
      filesOf(params).map(({ path, text }) => ({ path, data: text })),
    );
  },
};
