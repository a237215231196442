import { type Document, isMap, isScalar, isSeq, parseDocument, type Scalar } from 'yaml';
import { Unrecognised } from '../platform.js';
import { appendLine, lineEnd } from './env.js';

// Printing a document again changes numbers and folding, so these splice the text where the node is.

export function parseConfig(text: string, path: string): Document {
  const document = parseDocument(text, { uniqueKeys: false });
  const [error] = document.errors;
  if (error) throw new Unrecognised(`${path} is not valid YAML (line ${error.linePos?.[0].line}: ${error.code})`);
  try {
    document.toJS();
  } catch {
    throw new Unrecognised(`${path} is not valid YAML (an alias leads nowhere, or there are too many)`);
  }
  return document;
}

function spelled(value: string, like: Scalar): string {
  const quote =
    { QUOTE_DOUBLE: '"', QUOTE_SINGLE: "'" }[like.type as string] ?? (/^\[|^[\d.]+$/.test(value) ? "'" : '');
  return quote + value + quote;
}

function splice(text: string, [from, to]: readonly number[], replacement: string): string {
  return text.slice(0, from) + replacement + text.slice(to);
}

/** Changes a scalar. A key at the top that is not there yet is added. */
export function setYamlScalar(text: string, path: string[], value: string): string {
  const document = parseDocument(text, { uniqueKeys: false });
  const node = document.getIn(path, true);
  if (!isScalar(node) || !node.range) return path.length === 1 ? appendLine(text, `${path[0]}: '${value}'`) : text;
  const parent = document.getIn(path.slice(0, -1), true);
  // Between braces a comma would end a plain scalar.
  const inBraces = node.type === 'PLAIN' && isMap(parent) && parent.flow && value.includes(',');
  const [from, to] = node.range;
  const end = /\r?\n$/.exec(text.slice(from, to))?.[0] ?? '';
  return splice(text, node.range, (from === to ? ' ' : '') + (inBraces ? `'${value}'` : spelled(value, node)) + end);
}

export function renameYamlKey(text: string, path: string[], name: string): string {
  const parent = parseDocument(text, { uniqueKeys: false }).getIn(path.slice(0, -1), true);
  const keys = isMap(parent) ? parent.items.map(({ key }) => key).filter(isScalar) : [];
  const key = keys.find(({ value }) => value === path.at(-1));
  return key?.range ? splice(text, key.range, spelled(name, key)) : text;
}

/** Every string in parsed data. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Changes a list of scalars. Items that stay keep their lines, and new ones follow in the style of the last. */
export function setYamlList(text: string, path: string[], values: string[]): string {
  const node = parseDocument(text, { uniqueKeys: false }).getIn(path, true);
  if (!isSeq(node) || !node.range) return text;
  const items = node.items.filter(isScalar);
  const last = items.at(-1);
  if (node.flow || !last?.range) return splice(text, node.range, `[${values.map((value) => `"${value}"`).join(', ')}]`);
  const lineOf = ({ range }: Scalar): [number, number] => [
    text.lastIndexOf('\n', range?.[0]) + 1,
    text.indexOf('\n', range?.[1]) + 1 || text.length,
  ];
  const [lastStart, end] = lineOf(last);
  const lead = text.slice(lastStart, last.range[0]);
  const added = values.filter((value) => !items.some((item) => item.value === value));
  const tail = added.map((value) => lead + spelled(value, last) + lineEnd(text)).join('');
  const extended = splice(text, [end, end], (tail && text[end - 1] !== '\n' ? lineEnd(text) : '') + tail);
  const dropped = items.filter((item) => !values.includes(String(item.value)));
  return dropped.reduceRight((edited, item) => splice(edited, lineOf(item), ''), extended);
}
