import { readEtcdSettings } from './etcd-settings.js';
import type { Evaluator } from './evaluator.js';
import type { Host } from './graph.js';
import type { Inventory } from './inventory.js';
import { coerce, faultIn } from './validate.js';
import { errorAt, type Place, quoted, type Setting, type Value } from './values.js';
import type { Variable } from './variables.js';

export interface Reading {
  value: Value;
  at: Place;
}

/** An installer's bind address may be the wildcard, which says nothing about where the host is. */
const WILDCARDS: Value[] = ['0.0.0.0', '::'];

/** One of quorate's variables for one host: evaluated, coerced and valid. Null and the empty string mean unset. */
export function readVariable(
  inventory: Inventory,
  evaluator: Evaluator,
  host: Host,
  variable: Variable,
): Reading | undefined {
  if (variable.name === 'etcd_settings') return readEtcdSettings(inventory, evaluator, host);
  for (const [name, setting] of candidates(inventory, host, variable)) {
    // An ID such as 1234567890123e45 is a float to Ansible, but its author meant the text.
    const written = variable.schema.type === 'string' && setting.value !== null ? setting.text : undefined;
    const evaluated = written ?? evaluator.evaluate(host, name, setting, variable.secret);
    if (evaluated === null || evaluated === '') continue;
    const value =
      variable.secret && typeof evaluated === 'string'
        ? evaluated.replace(/\r?\n$/, '')
        : coerce(evaluated, variable.schema, setting.at);
    const wildcard = variable.schema.format === 'ip' && WILDCARDS.includes(value);
    if (wildcard && name !== variable.name) continue;
    if (wildcard)
      throw errorAt(
        setting.at,
        `${name} of ${host.name} is the wildcard address`,
        "Give one of the host's own addresses.",
      );

    const fault = faultIn(value, variable.schema);
    if (fault) {
      // A value that is not in the file as it stands may have come from a vault.
      const shown =
        !variable.secret && typeof fault.value !== 'object' && (written !== undefined || evaluated === setting.value);
      const message = `${name}${fault.path} of ${host.name} ${fault.detail}${shown ? `: ${quoted(String(fault.value))}` : ''}`;
      const comment = /\s[#;]/.test(String(fault.value)) ? ' Put a comment on a line of its own.' : '';
      throw errorAt(setting.at, message, `It must be ${fault.expected}.${comment}`);
    }
    return { value: variable.tidy && typeof value === 'string' ? variable.tidy(value) : value, at: setting.at };
  }
  return undefined;
}

/** The settings that could give the variable its value, best first. */
function* candidates(inventory: Inventory, host: Host, variable: Variable): Generator<[string, Setting]> {
  const names = [variable.name, ...(variable.aliases ?? [])];
  const extra = (name: string): Setting | undefined => inventory.extraVars.get(name);
  const own = (name: string): Setting | undefined => inventory.setting(host, name);
  const fallback = (name: string): Setting | undefined => inventory.fallbacks.get(name);
  const sources = { connection: [extra, own, fallback], host: [own], cluster: [own], argument: [extra] };
  if (variable.scope === 'connection') names.reverse();
  for (const source of sources[variable.scope]) {
    for (const name of names) {
      const setting = source(name);
      if (setting) yield [name, setting];
    }
  }
}
