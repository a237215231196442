// Questions to the table of releases.
import { atLeast, minorOf } from '../facts/version.js';
import { FAULTS, type Fault, FEATURES, type Feature, SERIES, SETTINGS, type Series } from './table.js';

/** A version that is not known has no feature. */
export function has(version: string | undefined, feature: Feature): boolean {
  const firsts = FEATURES[feature];
  const own = version && firsts.find((first) => minorOf(first) === minorOf(version));
  return own ? atLeast(version, own) : firsts.some((first) => atLeast(version, first));
}

/** Absent for a minor version that is newer than the table, or older. */
export function seriesOf(version: string): Series | undefined {
  return SERIES[minorOf(version)];
}

export interface ReleaseFault extends Omit<Fault, 'affects'> {
  fixedIn: string;
  /** A patch release of the same minor version has the fix. */
  patched: boolean;
}

export function faultsOf(version: string | undefined): ReleaseFault[] {
  if (!version) return [];
  return FAULTS.flatMap(({ affects, ...fault }) =>
    affects
      .filter(([from, fixedIn]) => atLeast(version, from) && !atLeast(version, fixedIn))
      .map(([, fixedIn]) => ({ ...fault, fixedIn, patched: minorOf(fixedIn) === minorOf(version) })),
  );
}

/** False only where the table says so: it does not list the settings that every release takes. */
export function takesSetting(version: string, name: string, value?: string): boolean {
  const { since, removedIn, value: only } = SETTINGS[name] ?? {};
  if (only !== undefined && only !== value) return true;
  return (!since || atLeast(version, since)) && !(removedIn && atLeast(version, removedIn));
}
