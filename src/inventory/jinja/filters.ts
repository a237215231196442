import { basename, dirname } from 'node:path';
import { quote } from 'shlex';
import { expandHome, readText } from '../files.js';
import { toBoolean } from '../validate.js';
import { isMapping, type Value } from '../values.js';

/** Follows keys and indexes. A step `[x]` asks for the position of x in a list. */
export function descend(start: Value | undefined, steps: Value[]): Value | undefined {
  return steps.reduce<Value | undefined>((value, step) => {
    if (isMapping(value)) return Object.hasOwn(value, String(step)) ? value[String(step)] : undefined;
    if (typeof value !== 'string' && !Array.isArray(value)) return undefined;
    if (!Array.isArray(step)) return typeof step === 'number' ? value.at(step) : undefined;
    const position = value.indexOf(step[0] as string);
    return position < 0 ? undefined : position;
  }, start);
}

function list(value: Value | undefined): Value[] {
  if (!Array.isArray(value)) throw new Error('a filter was given something other than a list');
  return value;
}

/** Python spells named groups and the ends of the text differently. */
function regex(pattern: Value | undefined, options: Value | undefined, flags = ''): RegExp {
  const { ignorecase, multiline } = isMapping(options) ? options : ({} as Record<string, Value>);
  const spellings: Record<string, string> = { '(?P<': '(?<', '\\A': '^', '\\Z': '$' };
  const source = String(pattern).replace(/\(\?P<|\\./g, (piece) => spellings[piece] ?? piece);
  return new RegExp(source, `${flags}${ignorecase ? 'i' : ''}${multiline ? 'm' : ''}`);
}

function replacement(text: Value): string {
  return String(text)
    .replaceAll('$', '$$$$')
    .replace(/\\(\d)|\\g<(\d)>/g, '$$0$1$2')
    .replace(/\\g<(\w+)>/g, '$$<$1>');
}

export type Callback = (...args: Value[]) => Value | undefined;

/** Ansible's filters that turn up in names, addresses and paths. MiniJinja has Jinja's own. */
export const FILTERS: Record<string, Callback> = {
  bool: (value) => toBoolean(value) ?? false,
  basename: (path) => basename(String(path)),
  dirname: (path) => dirname(String(path)),
  expanduser: (path) => expandHome(String(path)),
  quote: (text) => quote(String(text)),
  b64decode: (text) => Buffer.from(String(text), 'base64').toString(),
  b64encode: (text) => Buffer.from(String(text)).toString('base64'),
  to_json: (value) => JSON.stringify(value),
  from_json: (text) => JSON.parse(String(text)),
  regex_replace: (text, pattern, to = '', options) =>
    String(text).replace(regex(pattern, options, 'g'), replacement(to)),
  regex_search: (text, pattern, ...rest) => {
    const match = regex(pattern, rest.at(-1)).exec(String(text));
    const groups = rest.filter((arg) => typeof arg === 'string');
    return match && (groups.length > 0 ? groups.map((group) => match[Number(group.slice(1))] ?? null) : match[0]);
  },
  flatten: (items) => (list(items) as unknown[]).flat(Number.POSITIVE_INFINITY) as Value[],
  union: (a, b) => [...new Set([...list(a), ...list(b)])],
  intersect: (a, b) => [...new Set(list(a))].filter(Set.prototype.has, new Set(list(b))),
  difference: (a, b) => {
    const without = new Set(list(b));
    return [...new Set(list(a))].filter((item) => !without.has(item));
  },
  format: (text, ...args) =>
    String(text).replace(/%(?:%|(0\d{1,2})?([sd])|.?)/g, (piece, width = '0', kind) => {
      if (piece === '%%') return '%';
      if (!kind || args.length === 0) throw new Error('format takes one value for each %s, %d or %02d');
      return String(args.shift()).padStart(Number(width), '0');
    }),
};

export const TESTS: Record<string, Callback> = {
  match: (text, pattern, options) => regex(pattern, options, 'y').test(String(text)),
  search: (text, pattern, options) => regex(pattern, options).test(String(text)),
};

export function lookup(...[plugin, term, options]: Value[]): Value {
  const name = String(plugin).replace(/^ansible\.builtin\./, '');
  if (name === 'env') return process.env[String(term)] ?? (isMapping(options) ? options.default : undefined) ?? '';
  if (name === 'file') return readText(expandHome(String(term))).trimEnd();
  throw new Error(`of the lookups, only env and file are known, and not ${name}`);
}
