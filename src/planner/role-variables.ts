import { ROLES } from '../../roles/index.js';
import { coerce } from '../inventory/validate.js';
import { isMapping, type Value } from '../inventory/values.js';

/** The part of a role's JSON Schema that says what type a value has. */
interface Shape {
  type?: unknown;
  items?: Shape;
  properties?: Record<string, Shape>;
}

/**
 * A playbook in which a role's numbers and booleans have their types, even if they were written as `"600"` or `yes`.
 * The rules are those of an inventory's variables. Whatever does not fit is left as it is, for the schema to refuse.
 */
export function withTypedVariables(playbook: Value, file: string): Value {
  if (!isMapping(playbook) || !Array.isArray(playbook.roles)) return playbook;
  const roles = playbook.roles.map((entry) => {
    if (!isMapping(entry) || entry.vars === undefined) return entry;
    const properties = ROLES.find((role) => role.name === entry.role)?.variables;
    return { ...entry, vars: typed(entry.vars, { properties }, file) };
  });
  return { ...playbook, roles };
}

/** Text is left alone, and lists keep their order: an inventory's rules would trim a command and sort a list. */
export function typed(value: Value, { type, items, properties = {} }: Shape, file: string): Value {
  if (Array.isArray(value)) return value.map((item) => typed(item, items ?? {}, file));
  if (isMapping(value)) {
    const entries = Object.entries(value).map(([name, item]) => [name, typed(item, properties[name] ?? {}, file)]);
    return Object.fromEntries(entries);
  }
  if (type !== 'boolean' && type !== 'integer' && type !== 'number') return value;
  return coerce(value, { type: type === 'boolean' ? type : 'integer', description: type }, { file });
}
