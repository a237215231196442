import { appendLine } from '../config/env.js';
import { settingsFromArgs } from '../config/flags.js';
import { commandOf } from '../config/unit.js';
import type { ClientChange } from '../platform.js';
import { Unrecognised } from '../platform.js';
import { configOf, describeClient, unitClient } from './unit-client.js';

const CONFIG = '/etc/confd/confd.toml';
const FLAGS = ['node', 'srv-domain', 'srv-record', 'client-ca-keys', 'client-cert', 'client-key'];
const VARIABLES = ['CONFD_CLIENT_CAKEYS', 'CONFD_CLIENT_CERT', 'CONFD_CLIENT_KEY'];

/** It writes HAProxy's config from Patroni's keys, on autobase's balancers. */
export const confd = unitClient(
  'confd',
  async (survey, unit) => {
    const { args, env } = commandOf(unit.files, unit.id, survey.text('hostname').trim());
    const flags = settingsFromArgs(args);
    if (flags.backend && !flags.backend.startsWith('etcd')) return undefined;
    const file = await configOf(survey, unit, flags['config-file'] ?? CONFIG);
    const setting = (name: string): string | undefined =>
      new RegExp(String.raw`^[ \t]*${name}[ \t]*=[ \t]*(["'])(.*?)\1`, 'm').exec(file.text)?.[2] || undefined;
    if (!(flags.backend ?? setting('backend') ?? 'etcd').startsWith('etcd')) return undefined;
    const override = FLAGS.find((name) => flags[name]) ?? VARIABLES.find((name) => env[name]);
    if (override) throw new Unrecognised(`${unit.id} sets ${override} outside ${file.path}`);
    const files = {
      caFile: setting('client_cakeys'),
      certFile: setting('client_cert'),
      keyFile: setting('client_key'),
    };
    return describeClient(unit, file, 'nodes', files);
  },
  withFiles,
);

/** confd's file has no tables, so a line at its end is a setting like the others. */
function withFiles(text: string, { caFile, certFile, keyFile }: ClientChange): string {
  const settings = { scheme: 'https', client_cakeys: caFile, client_cert: certFile, client_key: keyFile };
  return Object.entries(settings).reduce((edited, [name, value]) => {
    const line = new RegExp(String.raw`^([ \t]*${name}[ \t]*=[ \t]*)(["']).*?\2`, 'm');
    return line.test(edited) ? edited.replace(line, `$1$2${value}$2`) : appendLine(edited, `${name} = "${value}"`);
  }, text);
}
