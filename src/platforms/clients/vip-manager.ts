import { settingsFromArgs } from '../config/flags.js';
import { commandOf } from '../config/unit.js';
import { parseConfig } from '../config/yaml.js';
import { putYaml } from '../config/yaml-put.js';
import type { ClientChange } from '../platform.js';
import { Unrecognised } from '../platform.js';
import { configOf, describeClient, unitClient } from './unit-client.js';

const ENDPOINTS = 'dcs-endpoints';
const TLS = { caFile: 'etcd-ca-file', certFile: 'etcd-cert-file', keyFile: 'etcd-key-file' };
const OUTAGE = {
  message: 'A restart of vip-manager may take the virtual IP from the primary for a moment',
  fix: 'Apply when a short pause is acceptable.',
};

/** It moves a virtual IP to Patroni's primary, as autobase and Pigsty set it up. */
export const vipManager = unitClient(
  'vip-manager',
  async (survey, unit) => {
    const { args, env } = commandOf(unit.files, unit.id, survey.text('hostname').trim());
    const flags = settingsFromArgs(args);
    // A flag or a variable comes before the file.
    const override = (name: string): string | undefined =>
      flags[name] ?? env[`VIP_${name.toUpperCase().replaceAll('-', '_')}`];
    if (!isEtcd(override('dcs-type'))) return undefined;
    const file = await configOf(survey, unit, override('config'));
    const config = parseConfig(file.text, file.path).toJS() ?? {};
    if (!isEtcd(override('dcs-type') ?? config['dcs-type'])) return undefined;
    const overridden = [ENDPOINTS, ...Object.values(TLS)].find(override);
    if (overridden) throw new Unrecognised(`${unit.id} overrides ${overridden} of ${file.path}`);
    const files = Object.entries(TLS).flatMap(([field, name]) => (config[name] ? [[field, String(config[name])]] : []));
    return { ...describeClient(unit, file, ENDPOINTS, Object.fromEntries(files)), outage: OUTAGE };
  },
  withFiles,
);

function withFiles(text: string, files: ClientChange): string {
  return Object.entries(TLS).reduce(
    (edited, [field, name]) => putYaml(edited, [name], `${files[field as keyof typeof TLS]}`),
    text,
  );
}

function isEtcd(type: unknown): boolean {
  return String(type ?? 'etcd').startsWith('etcd');
}
