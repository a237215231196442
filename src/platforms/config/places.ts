// The places in a member's files at which a setting may be changed. Only reading the files back shows which one counts.
import type { ConfigFile } from '../../model/facts/facts.js';
import { setInConfigFile } from './config-file.js';
import { addEnv, envName, parseEnv, removeEnv, setEnv } from './env.js';
import { addFlag, type Found, findAssignment, findFlag, removeFlag, withValue } from './flags.js';

/** A new flag goes beside one of these. */
const ANCHORS = ['initial-cluster', 'initial-advertise-peer-urls', 'advertise-client-urls', 'data-dir', 'name'];
const WHOLE_REFERENCE = /^\$(?:(\w+)|\{(\w+)(?::?-.*)?\})$/;

type Files = ConfigFile[];

function withText(files: Files, target: ConfigFile, text: string): Files {
  return files.map((file) => (file === target ? { ...file, text } : file));
}

/** The last comes first, as it overrides the others. */
function placesOf(files: Files, find: (text: string) => Found[]): { file: ConfigFile; found: Found; value: string }[] {
  return files
    .flatMap((file) => find(file.text).map((found) => ({ file, found, value: file.text.slice(found.from, found.to) })))
    .reverse();
}

/**
 * The files with one place changed, for each place that may set `name`, from the smallest change to the boldest.
 * With `throughVariables`, a flag such as `--name ${NODE}` is changed at that variable, which others may share.
 */
export function* waysToSet(files: Files, name: string, value: string, throughVariables: boolean): Generator<Files> {
  // With a config file, etcd ignores flags and variables.
  const configFile = files.find((file) => file.syntax === 'yaml');
  if (configFile && name !== 'config-file') {
    yield withText(files, configFile, setInConfigFile(configFile.text, name, value));
    return;
  }
  if (value === '') {
    yield files.map((file) => ({ ...file, text: unset(file, name) }));
    return;
  }
  const flags = placesOf(files, (text) => findFlag(text, name));
  const atFlag = ({ file, found }: (typeof flags)[number]): Files =>
    withText(files, file, withAnnotation(file, withValue(file.text, found, value), name, value));
  const own = envName(name);
  const referenced = flags.map((flag) => WHOLE_REFERENCE.exec(flag.value)).flatMap((it) => it?.[1] ?? it?.[2] ?? []);

  for (const flag of flags) if (!flag.value.includes('$')) yield atFlag(flag);
  // etcd refuses a setting that is both a flag and a variable, so it is changed where it stands.
  for (const variable of throughVariables ? [...referenced, own] : [own]) yield* waysToAssign(files, variable, value);
  for (const flag of flags) if (flag.value.includes('$')) yield atFlag(flag);
  if (placesOf(files, (text) => findAssignment(text, own)).every((place) => place.value === ''))
    yield* waysToAdd(files, name, value);
}

function* waysToAssign(files: Files, variable: string, value: string): Generator<Files> {
  const envFiles = files.filter((file) => file.syntax === 'env').reverse();
  for (const file of envFiles) yield withText(files, file, setEnv(file.text, variable, value));
  const places = placesOf(files, (text) => findAssignment(text, variable)).filter(({ file }) => file.syntax !== 'env');
  // A default in the unit stays, if an environment file can override it.
  const [overriding] = [...envFiles.filter(holdsSettings), ...envFiles];
  if (overriding && places.length > 0) yield withText(files, overriding, addEnv(overriding.text, variable, value));
  for (const { file, found } of places) yield withText(files, file, withValue(file.text, found, value));
}

function* waysToAdd(files: Files, name: string, value: string): Generator<Files> {
  const asVariable = (file: ConfigFile): Files => withText(files, file, addEnv(file.text, envName(name), value));
  const assigning = files.filter(({ syntax }) => syntax === 'env' || syntax === 'script').reverse();
  yield* assigning.filter(holdsSettings).map(asVariable);
  for (const anchor of ANCHORS) {
    for (const { file, found } of placesOf(files, (text) => findFlag(text, anchor)))
      yield withText(files, file, addFlag(file.text, found, name, value));
  }
  yield* assigning.filter(({ syntax }) => syntax === 'env').map(asVariable);
  const line = `Environment=${envName(name)}=${value}`;
  const units = files.filter(({ syntax }) => syntax === 'unit').reverse();
  for (const file of units) yield withText(files, file, file.text.replace(/^\[Service\](\r?\n)/m, `$&${line}$1`));
}

function holdsSettings(file: ConfigFile): boolean {
  return Object.keys(parseEnv(file.text)).some((key) => key.startsWith('ETCD_'));
}

function unset({ syntax, text }: ConfigFile, name: string): string {
  const variable = envName(name);
  const rest = removeFlag(syntax === 'env' ? removeEnv(text, variable) : text, name).replace(
    new RegExp(String.raw`^[ \t]*Environment=["']?${variable}=\S*[ \t]*\r?\n`, 'gm'),
    '',
  );
  return findAssignment(rest, variable).reduceRight((edited, found) => withValue(edited, found, ''), rest);
}

/** kubeadm finds the members by this annotation. */
function withAnnotation({ syntax }: ConfigFile, text: string, name: string, value: string): string {
  if (syntax !== 'manifest' || name !== 'advertise-client-urls') return text;
  return text.replace(/(?<=\/etcd\.advertise-client-urls["']?: +["']?)http[^\s"']+/, value);
}
