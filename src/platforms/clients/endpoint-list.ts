import { isSeq } from 'yaml';
import { parseConfig, setYamlList, setYamlScalar } from '../config/yaml.js';

// Endpoints as clients spell them: URLs or `host:port`, in a list or joined by commas. The model knows URLs only.

export function entriesOf(value: unknown): string[] {
  const items = Array.isArray(value) ? value : typeof value === 'string' ? value.split(',') : [];
  return items.map((item) => String(item).trim()).filter(Boolean);
}

export function urlOfEntry(entry: string, scheme: string, port = 2379): string {
  return entry.includes('://') ? entry : `${scheme}://${entry}${/:\d+$/.test(entry) ? '' : `:${port}`}`;
}

/** Entries that stay keep their spelling. `urls` are those of `entries`, in the same order. */
export function respelled(wanted: string[], entries: string[], urls: string[], bare: boolean): string[] {
  return wanted.map((url) => entries[urls.indexOf(url)] ?? (bare ? url.replace(/^\w+:\/\//, '') : url));
}

export function joinedLike(old: string, entries: string[]): string {
  return entries.join(/, */.exec(old)?.[0] ?? ',');
}

export function setYamlEntries(text: string, path: string[], change: (entries: string[]) => string[]): string {
  const node = parseConfig(text, 'the config').getIn(path);
  return isSeq(node)
    ? setYamlList(text, path, change(entriesOf(node.toJSON())))
    : setYamlScalar(text, path, joinedLike(String(node), change(entriesOf(node))));
}
