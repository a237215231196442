import { Ajv, type ValidateFunction } from 'ajv';
import { iniValue } from './formats/python-literal.js';
import { FORMATS, type Schema } from './schemas.js';
import { byCodePoint, isMapping, type Place, type Value } from './values.js';

const TRUE = /^(y|yes|on|1|true|t)$/i;
const FALSE = /^(n|no|off|0|false|f)$/i;

export function toBoolean(value: unknown): boolean | undefined {
  if (TRUE.test(String(value))) return true;
  return FALSE.test(String(value)) ? false : undefined;
}

/** Brings a value to its schema's type, from the ways in which Ansible users write it. The rest is left to fail. */
export function coerce(value: Value, schema: Schema, at: Place): Value {
  const scalar = typeof value === 'object' ? undefined : String(value).trim();
  const { items, properties = {} } = schema;
  if (items) {
    const list = (scalar === undefined ? [value].flat() : splitList(scalar, at)).map((item) => coerce(item, items, at));
    // Lists of names are sets, so their order must not change a plan.
    return list.every((item) => typeof item === 'string') ? [...new Set(list)].sort(byCodePoint) : list;
  }
  if (isMapping(value)) {
    const entries = Object.entries(value).map(([key, item]) => {
      const property = Object.hasOwn(properties, key) ? properties[key] : undefined;
      return [key, property ? coerce(item, property, at) : item];
    });
    return Object.fromEntries(entries);
  }
  if (scalar === undefined) return value;
  if (schema.type === 'integer') return /^\d+$/.test(scalar) ? Number(scalar) : value;
  return schema.type === 'boolean' ? (toBoolean(scalar) ?? value) : scalar;
}

function splitList(text: string, at: Place): Value[] {
  if (text.startsWith('[')) {
    const { value } = iniValue(text, at);
    if (Array.isArray(value)) return value;
  }
  // On a host line, ['a','b'] loses its quotes.
  const items = text.replace(/^\[(.*)\]$/s, '$1').split(',');
  return items.filter((item) => item.trim() !== '');
}

export interface Fault {
  /** Where in the value, such as `[0].file`. */
  path: string;
  value: unknown;
  expected: string;
  detail: string;
}

let ajv: Ajv | undefined;
const validators = new Map<Schema, ValidateFunction>();

/** A schema is compiled only when some host sets its variable: most inventories set a handful. */
export function faultIn(value: Value, schema: Schema): Fault | undefined {
  ajv ??= new Ajv({
    meta: false,
    validateSchema: false,
    verbose: true,
    formats: FORMATS,
    code: { optimize: false },
  });
  const validate = validators.get(schema) ?? ajv.compile(schema);
  validators.set(schema, validate);
  const error = validate(value) ? undefined : validate.errors?.at(-1);
  if (!error) return undefined;
  const { missingProperty: missing, additionalProperty: unknown } = error.params;
  return {
    path: error.instancePath.replace(/\/(\d+)/g, '[$1]').replaceAll('/', '.'),
    value: error.data,
    expected: error.parentSchema?.description ?? schema.description,
    detail: (missing && `lacks \`${missing}\``) ?? (unknown && `has the unknown key \`${unknown}\``) ?? 'is not valid',
  };
}
