import type { Settings } from '../../model/facts/facts.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { settingsFromConfigFile } from '../config/config-file.js';
import { type MemberPlatform, Unrecognised } from '../platform.js';
import type { Survey } from '../survey.js';
import { systemd } from './systemd.js';

// What the platforms share whose members quorate reaches through etcd's API alone.

const NAMES_A_PATH = /-(dir|file)$/;

/** No plan has a step that calls these. They throw, so that a mistake in that could not touch a host. */
function refuse(): never {
  throw new Unrecognised('quorate neither starts, stops nor edits this etcd');
}

export const uneditable: Omit<MemberPlatform, 'name' | 'detect'> = {
  ...systemd,
  units: undefined,
  survey: undefined,
  read: undefined,
  settingsOf: (_, etcd) => etcd.settings,
  stagedPath: refuse,
  start: refuse,
  stop: refuse,
  disable: refuse,
  log: () => ':',
};

/**
 * The settings that etcd takes from its flags and environment, or from the config file that those name. `onHost` says
 * where the host has a path that etcd sees. Nothing, if the config file cannot be read.
 */
export async function settingsOnHost(
  survey: Survey,
  given: Settings,
  onHost: (path: string) => string | undefined,
): Promise<Settings | undefined> {
  let settings = given;
  if (given['config-file']) {
    const path = onHost(given['config-file']);
    if (!path) return undefined;
    await survey.ask(survey.unread([path]));
    const [file] = survey.configFiles('yaml', [path]);
    if (!file) return undefined;
    settings = settingsFromConfigFile(file);
  }
  const entries = Object.entries({ ...settings, 'data-dir': dataDirOf(settings) }).flatMap(([name, value]) => {
    const translated = value && NAMES_A_PATH.test(name) ? onHost(value) : value;
    return translated ? [[name, translated]] : [];
  });
  return Object.fromEntries(entries);
}
