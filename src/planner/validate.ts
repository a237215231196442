import { readFile, stat } from 'node:fs/promises';
import { Ajv } from 'ajv';
import { messageOf, QuorateError } from '../model/errors.js';

const JSON_LIMIT = 64 * 1024 * 1024;
const DEPTH_LIMIT = 32;

let ajv: Ajv | undefined;

/** The first way in which data departs from a schema, and where. */
export function schemaProblem(schema: object, data: unknown): { path: string[]; message: string } | undefined {
  // It keeps what it has compiled.
  ajv ??= new Ajv({ strict: false });
  const validate = ajv.compile(schema);
  const error = validate(data) ? undefined : validate.errors?.[0];
  if (!error) return undefined;
  const { additionalProperty: extra, allowedValues } = error.params;
  const path = error.instancePath.split('/').slice(1);
  const where = path.join('.') || 'the top level';
  if (extra) return { path: [...path, extra], message: `${where} has the unknown key "${extra}"` };
  return { path, message: `${where} ${allowedValues ? `must be one of ${allowedValues.join(', ')}` : error.message}` };
}

/** A JSON file that quorate wrote, such as facts or a plan. */
export async function readStored<T>(path: string, what: string, schema: object, fix: string): Promise<T> {
  const refuse = (why: string): QuorateError => new QuorateError(`${path} cannot be read as ${what}: ${why}`, fix);
  let data: { formatVersion?: unknown } | null;
  try {
    if ((await stat(path)).size > JSON_LIMIT) throw new Error('it is larger than 64 MiB');
    data = JSON.parse(new TextDecoder().decode(await readFile(path)));
    if (deeperThan(DEPTH_LIMIT, data)) throw new Error(`it is nested more than ${DEPTH_LIMIT} deep`);
  } catch (error) {
    throw refuse(error instanceof SyntaxError ? 'it is not JSON' : messageOf(error));
  }
  if (Number(data?.formatVersion) > 1) {
    throw new QuorateError(
      `${path} has format version ${data?.formatVersion}, from a newer quorate`,
      'Use the release that wrote it, or a later one.',
    );
  }
  const problem = schemaProblem(schema, data);
  if (problem) throw refuse(problem.message);
  return data as T;
}

function deeperThan(limit: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return limit === 0 || Object.values(value).some((each) => deeperThan(limit - 1, each));
}

/** A schema for an object that has at least these properties, and may have the `optional` ones. */
export function having(properties: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: 'object', required: Object.keys(properties), properties: { ...optional, ...properties } };
}

export function mapOf(values: object): object {
  return { type: 'object', additionalProperties: values };
}

export function listOf(items: object): object {
  return { type: 'array', items };
}

export const TEXT = { type: 'string' };
export const OBJECT = { type: 'object' };
