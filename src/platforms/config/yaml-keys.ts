// Edits of the keys at the top of a config file, for values that etcd does not take as text.

import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import { appendLine } from './env.js';
import { setYamlList } from './yaml.js';

function nodeAt(text: string, key: string): unknown {
  return parseDocument(text, { uniqueKeys: false }).get(key, true);
}

/** Takes out the key with all the lines of its value. */
export function withoutKey(text: string, key: string): string {
  const { contents } = parseDocument(text, { uniqueKeys: false });
  const pairs = isMap(contents) && !contents.flow ? contents.items : [];
  return pairs.reduceRight((edited, pair) => {
    if (!isScalar(pair.key) || pair.key.value !== key) return edited;
    const start = text.lastIndexOf('\n', pair.key.range[0]) + 1;
    const last = (isNode(pair.value) ? pair.value : pair.key).range[1] - 1;
    return edited.slice(0, start) + edited.slice(text.indexOf('\n', last) + 1 || text.length);
  }, text);
}

/** A number or a boolean, which etcd refuses in quotes. */
export function withBareValue(text: string, key: string, value: string): string {
  const node = nodeAt(text, key);
  if (!isScalar(node) || !node.range || node.value === null)
    return appendLine(withoutKey(text, key), `${key}: ${value}`);
  return text.slice(0, node.range[0]) + value + text.slice(node.range[1]);
}

/** etcd 3.2 takes `auto-compaction-retention` as a number, and later releases as text. The file shows which. */
export function isBareNumber(text: string, key: string, value: string): boolean {
  const node = nodeAt(text, key);
  return isScalar(node) && typeof node.value === 'number' && /^\d+$/.test(value);
}

export function withList(text: string, key: string, values: string[]): string {
  const inPlace = setYamlList(text, [key], values);
  const node = nodeAt(inPlace, key);
  if (isSeq(node) && node.toJSON().join() === values.join()) return inPlace;
  return appendLine(withoutKey(text, key), `${key}: [${values.map((value) => `"${value}"`).join(', ')}]`);
}
