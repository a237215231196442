import type { Settings } from '../../model/facts/facts.js';
import { sh } from '../../remote/quote.js';
import { settingsFromArgs } from '../config/flags.js';
import { commandOf } from '../config/unit.js';
import type { MemberPlatform } from '../platform.js';
import { etcdProcesses } from '../processes.js';
import { stopUnit, unitsIn } from '../units.js';
import { systemd } from './systemd.js';

export const K0S = 'k0s';
export const UNIT = 'k0scontroller.service';
export const ON_LOOPBACK: Settings = {
  'listen-client-urls': 'https://127.0.0.1:2379',
  'advertise-client-urls': 'https://127.0.0.1:2379',
};

/** etcd as a child of k0s, which makes its flags anew at each start. So there is no file to read, or to edit. */
export const k0sMember: MemberPlatform = {
  ...systemd,
  name: K0S,
  units: () => [UNIT],

  async detect(survey) {
    const unit = unitsIn(survey).find((each) => each.id === UNIT);
    if (!unit) return undefined;
    const hostname = survey.text('hostname').trim();
    const { args } = commandOf(unit.files, UNIT, hostname);
    const root = settingsFromArgs(args)['data-dir'] ?? '/var/lib/k0s';
    const process = etcdProcesses(survey).find((each) => each.unit === UNIT);
    // With kine or an external etcd, k0s runs no member.
    if (!process) await survey.ask(sh`[ ! -d ${root}/etcd ] && [ ! -d ${root}/pki/etcd ] || say k0s-etcd`);
    if (!process && survey.all('k0s-etcd').length === 0) return undefined;
    return {
      platform: K0S,
      service: UNIT,
      enabled: unit.enabled,
      running: process !== undefined,
      startedAt: process?.startedAt,
      user: process?.user ?? 'etcd',
      needs: [args[0] ?? K0S],
      settings: process?.settings ?? usualSettings(root, hostname),
      files: [],
    };
  },

  settingsOf: (_, etcd) => etcd.settings,
  // k0s has an API server to stop before it comes to etcd.
  stop: ({ service }) => stopUnit(service, 45),
};

function usualSettings(root: string, name: string): Settings {
  const secured = (prefix: string, leaf: string): Settings => ({
    [`${prefix}trusted-ca-file`]: `${root}/pki/etcd/ca.crt`,
    [`${prefix}cert-file`]: `${root}/pki/etcd/${leaf}.crt`,
    [`${prefix}key-file`]: `${root}/pki/etcd/${leaf}.key`,
  });
  return {
    name,
    'data-dir': `${root}/etcd`,
    ...ON_LOOPBACK,
    ...secured('', 'server'),
    ...secured('peer-', 'peer'),
  };
}
