import type { ConfigFile, Installation, Settings } from '../../model/facts/facts.js';
import { renamed } from '../../model/words.js';
import { memberPlatform } from '../index.js';
import { Unrecognised } from '../platform.js';
import { setInConfigFile } from './config-file.js';
import { addEnv, envName, parseEnv, setEnv } from './env.js';
import { addFlag, hasFlag, setFlag } from './flags.js';
import { setUnitEnv } from './unit.js';

export interface ConfigEdit {
  /** Addresses and paths to replace wherever they stand. */
  renames: Record<string, string>;
  changes: Settings;
}

/** What needs no quoting in a unit, an environment file, a shell or YAML. */
export function plainValue(value: string): string {
  if (/^[\w./[][\w.,:/=@+[\]-]*$/.test(value)) return value;
  throw new Unrecognised(`${JSON.stringify(value)} cannot be written into a config file as plain text`);
}

/** A member's files with the edit made in place. It is checked by reading them back as a start would. */
export function editMemberConfig(
  files: ConfigFile[],
  etcd: Installation,
  hostname: string,
  edit: ConfigEdit,
): ConfigFile[] {
  const read = (from: ConfigFile[]): Settings => memberPlatform(etcd).settingsOf(from, etcd, hostname);
  Object.values(edit.renames).forEach(plainValue);
  let edited = files.map((file) => ({ ...file, text: renamed(file.text, edit.renames) }));
  for (const [name, value] of Object.entries(edit.changes)) {
    if (read(edited)[name] === plainValue(value)) continue;
    // etcd refuses a setting that is both a flag and a variable, so it is changed where it stands.
    edited = edited.map((file) => ({ ...file, text: set(file, name, value, edited) }));
    if (read(edited)[name] !== value) edited = add(edited, name, value);
    if (read(edited)[name] !== value) {
      throw new Unrecognised(`${name} cannot be set in ${files.map((file) => file.path).join(', ')}`);
    }
  }
  return edited;
}

function set(file: ConfigFile, name: string, value: string, all: ConfigFile[]): string {
  if (file.syntax === 'yaml') return setInConfigFile(file.text, name, value);
  // With a config file, etcd ignores flags and variables.
  if (all.some((each) => each.syntax === 'yaml')) return file.text;
  const text = setFlag(file.text, name, value);
  // kubeadm finds the members by this annotation.
  if (file.syntax === 'manifest' && name === 'advertise-client-urls')
    return text.replace(/(?<=\/etcd\.advertise-client-urls["']?: +["']?)http[^\s"']+/, value);
  if (file.syntax === 'env') return setEnv(text, envName(name), value);
  // A default in the unit stays, if an environment file overrides it or can.
  return all.some((each) => each.syntax === 'env') ? text : setUnitEnv(text, envName(name), value);
}

function add(files: ConfigFile[], name: string, value: string): ConfigFile[] {
  const anchors = ['initial-cluster', 'initial-advertise-peer-urls', 'advertise-client-urls', 'data-dir'];
  const change = (target: ConfigFile, text: string): ConfigFile[] =>
    files.map((file) => (file === target ? { ...file, text } : file));
  const envFiles = files.filter((file) => file.syntax === 'env');
  const withSettings = envFiles.findLast((file) =>
    Object.keys(parseEnv(file.text)).some((key) => key.startsWith('ETCD_')),
  );
  if (withSettings) return change(withSettings, addEnv(withSettings.text, envName(name), value));
  for (const anchor of anchors) {
    const file = files.findLast((each) => hasFlag(each.text, anchor));
    if (file) return change(file, addFlag(file.text, anchor, name, value));
  }
  const env = envFiles.at(-1);
  if (env) return change(env, addEnv(env.text, envName(name), value));
  const unit = files.findLast((file) => /^\[Service\]/m.test(file.text));
  const line = `Environment=${envName(name)}=${value}`;
  return unit
    ? change(
        unit,
        unit.text.replace(/^\[Service\](\r?\n)/m, (all, end) => all + line + end),
      )
    : files;
}
