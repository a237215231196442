import type { ConfigFile, Installation, Settings, UnitHost } from '../../model/facts/facts.js';
import { pathsOf } from '../../model/facts/paths.js';
import { listed, renamed } from '../../model/words.js';
import { memberPlatform } from '../index.js';
import { type Reading, Unrecognised } from '../platform.js';
import { isAllowedSetting } from './allowed.js';
import { waysToSet } from './places.js';
import { isKnown } from './specifiers.js';

export interface ConfigEdit {
  /** Addresses and paths to replace wherever they stand. */
  renames: Record<string, string>;
  /** An empty value takes the setting out. */
  changes: Settings;
  /** The member whose files are copied, if the edit is for a joiner. */
  from?: string;
}

type Reader = (files: ConfigFile[]) => Reading;

/** What needs no quoting in a unit, an environment file, a shell or YAML. */
export function plainValue(value: string): string {
  if (/^[\w./[][\w.,:/=@+[\]-]*$/.test(value)) return value;
  throw new Unrecognised(`${JSON.stringify(value)} cannot be written into a config file as plain text`);
}

/**
 * A member's files with the edit made in place, for the host with that `hostname`. It is checked by reading them back
 * as a start there would: each change is made, and every other setting is as it was, but for the renames.
 */
export function editMemberConfig(
  files: ConfigFile[],
  etcd: Installation,
  hostname: string,
  edit: ConfigEdit,
): ConfigFile[] {
  if (etcd.editObstacle) throw new Unrecognised(etcd.editObstacle);
  Object.values(edit.renames).forEach(plainValue);
  Object.values(edit.changes).filter(Boolean).forEach(plainValue);
  const own = etcd.host ?? { hostname };
  const before = readerOf(etcd, own)(files);
  const read = readerOf(installationAfter(etcd, edit), edit.from ? { hostname } : own);
  const renames = { ...sparedBy(before, files), ...edit.renames };
  const kept = Object.entries(before.settings)
    .filter(([name]) => isAllowedSetting(name) && name !== 'config-file')
    .map(([name, value]) => [name, name === 'name' ? value : renamed(value, renames)]);
  const wanted: Settings = { ...edit.changes, ...Object.fromEntries(kept), ...edit.changes };

  const renamedFiles = files.map((file) => ({ ...file, text: renamed(file.text, renames) }));
  let edited = whereNamed(renamedFiles, before, read, edit);
  // A variable that two settings share can serve only one of them. The second round writes the other out.
  for (const throughVariables of [true, false]) edited = withSettings(edited, wanted, read, throughVariables);
  const after = read(edited);
  const where = listed(files.map((file) => file.path));
  const wrong = Object.keys(wanted).find((name) => !gives(after, name, wanted));
  if (wrong) throw new Unrecognised(`${wrong} cannot be set in ${where}`);
  const computed = edit.from ? after.computed.filter(isAllowedSetting) : [];
  if (computed.length > 0)
    throw new Unrecognised(`the value of ${listed(computed)} on another host cannot be known from ${where}`);
  return edited;
}

/** An instance of a template unit may be named after its member. */
export function installationAfter(etcd: Installation, { renames }: ConfigEdit): Installation {
  return { ...etcd, service: renames[etcd.service] ?? etcd.service };
}

function readerOf(etcd: Installation, host: UnitHost): Reader {
  const platform = memberPlatform(etcd);
  return (files) =>
    platform.read?.(files, etcd.service, host) ?? {
      settings: platform.settingsOf(files, etcd, host.hostname),
      computed: [],
      named: [],
    };
}

/** An address inside a path or a name is only a label: were it replaced, the member would look for its data elsewhere. */
function sparedBy({ settings }: Reading, files: ConfigFile[]): Record<string, string> {
  const labels = [...pathsOf(settings), ...files.map((file) => file.path), settings.name];
  return Object.fromEntries(labels.flatMap((label) => (label ? [[label, label]] : [])));
}

/** Moves each file to where the unit will look for it, as a specifier such as %H may be part of its path. */
function whereNamed(files: ConfigFile[], before: Reading, read: Reader, { renames }: ConfigEdit): ConfigFile[] {
  const instance = Object.fromEntries(Object.entries(renames).filter(([old]) => old.endsWith('.service')));
  let moved = files.map((file) => (file.syntax === 'unit' ? { ...file, path: renamed(file.path, instance) } : file));
  let { named } = read(moved);
  for (const [i, old] of before.named.entries()) {
    const path = named[i];
    if (path === old) continue;
    if (path === undefined || !isKnown(path)) throw new Unrecognised(`the path of ${old} would not be known`);
    moved = moved.map((file) => (file.path === old ? { ...file, path } : file));
    ({ named } = read(moved));
  }
  return moved;
}

function gives({ settings, computed }: Reading, name: string, wanted: Settings): boolean {
  return (settings[name] ?? '') === wanted[name] && !computed.includes(name);
}

function withSettings(files: ConfigFile[], wanted: Settings, read: Reader, throughVariables: boolean): ConfigFile[] {
  let [edited, reading] = [files, read(files)];
  for (const [name, value] of Object.entries(wanted)) {
    if (gives(reading, name, wanted)) continue;
    for (const candidate of waysToSet(edited, name, value && plainValue(value), throughVariables)) {
      const result = candidate.some((file, i) => file.text !== edited[i]?.text)
        ? readIfSound(read, candidate)
        : undefined;
      if (!result || !gives(result, name, wanted)) continue;
      [edited, reading] = [candidate, result];
      break;
    }
  }
  return edited;
}

/** A change at the wrong place may leave a file that no longer starts etcd. */
function readIfSound(read: Reader, files: ConfigFile[]): Reading | undefined {
  try {
    const reading = read(files);
    return reading.obstacle ? undefined : reading;
  } catch (error) {
    if (error instanceof Unrecognised) return undefined;
    throw error;
  }
}
