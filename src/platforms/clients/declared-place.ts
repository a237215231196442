import type { DeclaredClient } from '../../model/facts/desired.js';
import { flagValues, setFlag } from '../config/flags.js';
import { parseConfig } from '../config/yaml.js';
import { yamlExcerpt } from '../config/yaml-excerpt.js';
import { Unrecognised } from '../platform.js';
import { entriesOf, joinedLike, setYamlEntries } from './endpoint-list.js';

/** Where a declared client's file lists the endpoints. */
export interface Place {
  entries: string[];
  /** That much of the file alone, on its own line number. */
  excerpt: string;
  set(entries: string[]): string;
}

export function placeOf(text: string, { file, key, flag }: Pick<DeclaredClient, 'file' | 'key' | 'flag'>): Place {
  const place = flag
    ? atFlag(text, file, flag)
    : (atAssignment(text, file, key ?? '') ?? inYaml(text, file, key ?? ''));
  if (!place?.entries.length) throw new Unrecognised(`${file} gives ${flag || key} no list of endpoints`);
  return place;
}

function onItsLine(text: string, index: number, part: string): string {
  return `${text.slice(0, index).replace(/[^\n]+/g, '')}${part}\n`;
}

function atFlag(text: string, file: string, flag: string): Place | undefined {
  const name = flag.replace(/^-+/, '');
  const [found, ...more] = flagValues(text, name);
  if (more.some(({ value }) => value !== found?.value))
    throw new Unrecognised(`${file} gives --${name} different values`);
  return (
    found && {
      entries: entriesOf(found.value),
      excerpt: onItsLine(text, found.index, `--${name}=${found.value}`),
      set: (entries) => setFlag(text, name, entries.join()),
    }
  );
}

/** `NAME=a,b`, quoted or not, or TOML's `name = ["a", "b"]`. */
function atAssignment(text: string, file: string, key: string): Place | undefined {
  const lead = String.raw`^[ \t]*(?:export[ \t]+)?${key.replace(/\W/g, '\\$&')}[ \t]*=[ \t]*`;
  const value = String.raw`(\[\s*(?:(?:"[^"\n]*"|'[^'\n]*')[\s,]*)*\]|"[^"\n]*"|'[^'\n]*'|[^\s,#;]*(?:, *[^\s,#;]+)*)`;
  const [match, second] = text.matchAll(new RegExp(`(${lead})${value}`, 'gm'));
  if (!match) return undefined;
  if (second) throw new Unrecognised(`${file} sets ${key} more than once`);
  const [all, before = '', raw = ''] = match;
  const items = /^["'[]/.test(raw) ? [...raw.matchAll(/(["'])(.*?)\1/g)] : [];
  const [first, last] = [items[0], items.at(-1)];
  const quote = first?.[1] ?? '';
  const isArray = raw.startsWith('[') && first !== undefined;
  const spelled = (entries: string[]): string => {
    if (!isArray || !last) return quote + joinedLike(raw, entries) + quote;
    const gap = /^\[(\s*\n[ \t]*)/.exec(raw)?.[1] ?? ' ';
    const list = entries.map((entry) => quote + entry + quote).join(`,${gap}`);
    return raw.slice(0, first.index) + list + raw.slice(last.index + last[0].length);
  };
  return {
    entries: entriesOf(isArray ? items.map((item) => item[2]) : (first?.[2] ?? raw)),
    excerpt: onItsLine(text, match.index, all),
    set: (entries) => text.slice(0, match.index) + before + spelled(entries) + text.slice(match.index + all.length),
  };
}

function inYaml(text: string, file: string, key: string): Place | undefined {
  const path = key.split('.');
  if (!text.includes(path.at(-1) ?? '')) return undefined;
  const value = path.reduce((data, name) => data?.[name], parseConfig(text, file).toJS());
  return {
    entries: entriesOf(value),
    excerpt: yamlExcerpt(text, [path]),
    set: (entries) => setYamlEntries(text, path, () => entries),
  };
}
