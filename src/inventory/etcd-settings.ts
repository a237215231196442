import { parseDocument } from 'yaml';
import type { Evaluator } from './evaluator.js';
import { iniValue } from './formats/python-literal.js';
import type { Host } from './graph.js';
import type { Inventory } from './inventory.js';
import {
  byCodePoint,
  errorAt,
  isMapping,
  type Mapping,
  type Place,
  quoted,
  type Setting,
  type Value,
} from './values.js';

const VARIABLE = 'etcd_settings';
/** Wider than etcd's names, so that the plan can say what a near miss was meant to be. */
const NAME = /^-*[A-Za-z][\w.-]{0,99}$/;
/** etcd has about a hundred settings. */
const MOST_SETTINGS = 200;
const LONGEST_VALUE = 4096;
const FORM = `Write it as in: ${VARIABLE}={"quota-backend-bytes": "8GiB", "snapshot-count": 10000}. On a host's line, put single quotes around the braces.`;

/**
 * A host's `etcd_settings`, with each value as text, or null to unset. Ansible would let a host's mapping hide its
 * groups' whole. Here they are merged by name, so that one host can differ in one setting.
 */
export function readEtcdSettings(inventory: Inventory, evaluator: Evaluator, host: Host): Setting | undefined {
  const settings = new Map<string, string | null>();
  let at = host.at;
  for (const setting of inventory.layersOf(host).flatMap((layer) => layer.get(VARIABLE) ?? [])) {
    at = setting.at;
    const mapping = mappingIn(evaluator.evaluate(host, VARIABLE, setting), host, at);
    for (const [name, value] of Object.entries(mapping)) {
      if (!NAME.test(name))
        throw errorAt(at, `${VARIABLE} of ${host.name} has ${quoted(name)}, which is not the name of a setting`, FORM);
      settings.set(name, textOf(value, `${name} in ${VARIABLE} of ${host.name}`, at));
    }
    if (settings.size > MOST_SETTINGS)
      throw errorAt(
        at,
        `${VARIABLE} of ${host.name} has more than ${MOST_SETTINGS} entries`,
        'Keep only those of etcd.',
      );
  }
  const sorted = [...settings].sort(([a], [b]) => byCodePoint(a, b));
  return sorted.length > 0 ? { value: Object.fromEntries(sorted), at } : undefined;
}

/** In an INI file and after `-e NAME=`, JSON's true and null make text of the whole mapping. */
function mappingIn(value: Value, host: Host, at: Place): Mapping {
  if (value === null || value === '') return {};
  let parsed: unknown = typeof value === 'string' ? iniValue(value, at).value : value;
  if (typeof parsed === 'string' && parsed.startsWith('{') && parsed.length <= LONGEST_VALUE) {
    const document = parseDocument(parsed);
    if (document.errors.length === 0 && !/[:,[{]\s*\*/.test(parsed)) parsed = document.toJS();
  }
  if (isMapping(parsed)) return parsed;
  throw errorAt(at, `${VARIABLE} of ${host.name} is not a mapping of etcd's settings to values`, FORM);
}

/** A list is joined by commas, as etcd's flags take one. */
function textOf(value: Value, what: string, at: Place): string | null {
  if (value === null) return null;
  const items = [value].flat();
  const text = items.map((item) => String(item).trim()).join();
  if (items.some((item) => typeof item === 'object') || /[\p{Cc}\p{Cf}]/u.test(text) || text.length > LONGEST_VALUE)
    throw errorAt(
      at,
      `${what} is not a plain value`,
      'Give it a number, a line of text or a list, or null to unset it.',
    );
  return text === '' ? null : text;
}
