import { isScalar, parseDocument } from 'yaml';
import type { ConfigFile, Settings } from '../../model/facts/facts.js';
import { kindOf } from '../../model/settings/values.js';
import { parseConfig, setYamlScalar } from './yaml.js';
import { isBareNumber, withBareValue, withList, withoutKey } from './yaml-keys.js';
import { dropYaml, putYaml } from './yaml-put.js';

// etcd's --config-file names settings as the flags do, except that it nests those of TLS.
const SECTIONS: Record<string, string> = { 'client-transport-security': '', 'peer-transport-security': 'peer-' };
const TLS = /^(peer-)?((?:client-)?(?:cert|key)-file|(?:trusted-)?ca-file|client-cert-auth|auto-tls)$/;

export function settingsFromConfigFile(file: ConfigFile): Settings {
  const flat = (data: object, prefix: string): [string, string][] =>
    Object.entries(data).flatMap(([key, value]): [string, string][] => {
      if (value === null || value === '') return [];
      return key in SECTIONS ? flat(value, SECTIONS[key] ?? '') : [[prefix + key, String(value)]];
    });
  return Object.fromEntries(flat(parseConfig(file.text, file.path).toJS() ?? {}, ''));
}

/** etcd 3.6 exits on a section that has no keys. */
function withoutEmptySection(text: string, section: string[]): string {
  const node = parseDocument(text, { uniqueKeys: false }).getIn(section, true);
  return isScalar(node) && node.value === null ? dropYaml(text, section) : text;
}

function setInSection(text: string, path: string[], value: string): string {
  if (value === '') return withoutEmptySection(dropYaml(text, path), path.slice(0, -1));
  // A value that is there keeps its quotes.
  const changed = /^(true|false)$/.test(value) ? text : setYamlScalar(text, path, value);
  return changed === text ? putYaml(text, path, value) : changed;
}

/** An empty value takes the setting out. */
export function setInConfigFile(text: string, setting: string, value: string): string {
  const [, peer, key] = TLS.exec(setting) ?? [];
  if (key) return setInSection(text, [`${peer ? 'peer' : 'client'}-transport-security`, key], value);
  if (value === '') return withoutKey(text, setting);
  const kind = kindOf(setting);
  if (kind === 'list') return withList(text, setting, value.split(','));
  if (kind && (kind !== 'text' || isBareNumber(text, setting, value))) return withBareValue(text, setting, value);
  return setYamlScalar(text, [setting], value);
}
