import type { DesiredHost } from '../facts/desired.js';
import type { Installation, Settings } from '../facts/facts.js';
import { kindOf, nanosecondsIn, ruleFor, sameValue } from './values.js';

export function usesConfigFile(layout: Installation | undefined): boolean {
  return layout?.files.some(({ syntax }) => syntax === 'yaml') === true;
}

/**
 * The sound entries of a host's `etcd_settings`, spelled as this layout takes them. An empty value unsets.
 * `settingsFindings` reports the entries that are left out.
 */
export function declaredSettings({ vars }: DesiredHost, layout?: Installation): Settings {
  const settings: Settings = {};
  for (const [name, given] of Object.entries(vars.etcd_settings ?? {})) {
    let value = given === null ? '' : ruleFor(name).spell(given);
    // In a config file, etcd takes a time only as a number of nanoseconds.
    if (value && kindOf(name) === 'duration' && usesConfigFile(layout)) value = nanosecondsIn(value);
    if (kindOf(name) && value !== undefined) settings[name] = value;
  }
  return settings;
}

/** Those of `wanted` that `settings` does not have. */
export function differing(wanted: Settings, settings: Settings): Settings {
  return Object.fromEntries(Object.entries(wanted).filter(([name, value]) => !sameValue(name, value, settings[name])));
}
