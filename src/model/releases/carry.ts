// What becomes of a member's settings when it moves to another minor version.
import type { Settings } from '../facts/facts.js';
import { atLeast } from '../facts/version.js';
import { takesSetting } from './lookup.js';
import { CONFIG_FILE_NAMES, LATER_GATES, SETTINGS } from './table.js';

const GATES = 'feature-gates';

/** An empty value takes a setting out. */
export interface Carried {
  /** Changes that both releases take, so that the member can start at any moment. They come before the programs. */
  before: Settings;
  /** Settings that only the new release takes. They come after the programs. */
  after: Settings;
  /** What had an effect, and has no counterpart. */
  lost: string[];
}

export interface Move {
  from: string;
  to: string;
  /** The settings are in etcd's config file, which has its own names for a few. */
  inConfigFile?: boolean;
}

/** A setting that the old release does not take is left as it is: it has had no effect, and must not gain one. */
export function carryOver(settings: Settings, { from, to, inConfigFile }: Move): Carried {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== ''));
  const written = (name: string): string => (inConfigFile && CONFIG_FILE_NAMES[name]) || name;
  const carried: Carried = { before: {}, after: {}, lost: [] };
  const set = (name: string, value: string): void => {
    const known = takesSetting(from, name);
    if (known && given[written(name)] !== undefined) return;
    (known ? carried.before : carried.after)[written(name)] = value;
  };
  const gates = gatesIn(takesSetting(from, GATES) ? given[GATES] : undefined);
  const gatesAtFirst = listOf(gates);

  for (const [name, lifetime] of Object.entries(SETTINGS)) {
    const value = given[written(name)];
    if (value === undefined || name === GATES || !takesSetting(from, name, value) || takesSetting(to, name, value))
      continue;
    carried.before[written(name)] = '';
    const counterpart = lifetime.successor ?? predecessor(to, 'successor', name);
    if (counterpart && takesSetting(to, counterpart)) set(counterpart, value);
    else if (lifetime.gate && takesSetting(to, GATES))
      gates.set(lifetime.gate, gates.get(lifetime.gate) ?? String(!isOff(value)));
    else if (lifetime.ifTrue && !isOff(value)) Object.assign(carried.before, lifetime.ifTrue);
    else if (!lifetime.idle) carried.lost.push(name);
  }

  for (const [gate, value] of gates) {
    if (takesSetting(to, GATES) && atLeast(to, LATER_GATES[gate] ?? to)) continue;
    gates.delete(gate);
    const flag = predecessor(to, 'gate', gate);
    if (flag) set(flag, value);
    else carried.lost.push(`the feature gate ${gate}`);
  }
  if (listOf(gates) !== gatesAtFirst)
    (takesSetting(from, GATES) ? carried.before : carried.after)[GATES] = listOf(gates);
  return carried;
}

/** The settings that are on, that clients may depend on, and that `version` does not have. */
export function servicesLost(settings: Settings, { from, to }: Move): string[] {
  return Object.entries(settings)
    .filter(([name, value]) => SETTINGS[name]?.servesClients && value !== '' && !isOff(value))
    .filter(([name]) => takesSetting(from, name) && !takesSetting(to, name))
    .map(([name]) => name);
}

/** The older name, in `version`, of a setting or of a feature gate. */
function predecessor(version: string, field: 'successor' | 'gate', name: string): string | undefined {
  return Object.keys(SETTINGS).find((old) => SETTINGS[old]?.[field] === name && takesSetting(version, old));
}

/** The spellings of false that a flag or YAML takes. */
function isOff(value: string): boolean {
  return /^(0|f|false|no|off)$/i.test(value);
}

function gatesIn(list = ''): Map<string, string> {
  return new Map([...list.matchAll(/(\w+)\s*=\s*(\w+)/g)].map(([, gate = '', value = '']) => [gate, value]));
}

function listOf(gates: Map<string, string>): string {
  return [...gates].map(([gate, value]) => `${gate}=${value}`).join();
}
