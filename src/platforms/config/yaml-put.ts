// Keys that a YAML file may not have yet. Like the other edits, these leave the rest of the text as it is.
import { isMap, isNode, isScalar, type Pair, parseDocument, type YAMLMap } from 'yaml';
import { appendLine, lineEnd } from './env.js';

type Range = readonly [number, number, number];

function mapAt(text: string, path: string[]): YAMLMap | undefined {
  const document = parseDocument(text, { uniqueKeys: false });
  const node = path.length === 0 ? document.contents : document.getIn(path, true);
  return isMap(node) ? node : undefined;
}

function pairAt(text: string, path: string[]): Pair | undefined {
  return mapAt(text, path.slice(0, -1))?.items.findLast(({ key }) => isScalar(key) && key.value === path.at(-1));
}

function rangeOf(node: unknown): Range | undefined {
  return (isNode(node) && node.range) || undefined;
}

function startOfLine(text: string, index: number): number {
  return text.lastIndexOf('\n', index - 1) + 1;
}

/** Adds a line after the one that holds `index`. */
function withLineAfter(text: string, index: number, line: string): string {
  const end = text.indexOf('\n', index) + 1;
  return end === 0 ? appendLine(text, line) : text.slice(0, end) + line + lineEnd(text) + text.slice(end);
}

/**
 * Sets a key to `literal`, which is YAML, and adds the key and the mappings above it if they are not there.
 * The text stays as it is where something other than a mapping is in the way, such as an alias.
 */
export function putYaml(text: string, path: string[], literal: string): string {
  const [parentPath, name] = [path.slice(0, -1), path.at(-1)];
  const value = rangeOf(pairAt(text, path)?.value);
  if (value) return `${text.slice(0, value[0])}${value[0] === value[1] ? ' ' : ''}${literal}${text.slice(value[1])}`;

  const parent = mapAt(text, parentPath);
  const [opening] = rangeOf(parent) ?? [];
  if (parent?.flow && opening !== undefined) {
    // With both in quotes, a file that is JSON stays JSON.
    const quoted = /^(true|false|"|\{)/.test(literal) ? literal : `"${literal}"`;
    const entry = `"${name}": ${quoted}${parent.items.length > 0 ? ', ' : ''}`;
    return text.slice(0, opening + 1) + entry + text.slice(opening + 1);
  }
  if (parentPath.length === 0) return appendLine(text, `${name}: ${literal}`.trimEnd());
  const last = parent?.items.at(-1);
  const [key, end] = [rangeOf(last?.key), rangeOf(last?.value) ?? rangeOf(last?.key)];
  if (key && end) {
    const indent = text.slice(startOfLine(text, key[0]), key[0]);
    return withLineAfter(text, Math.max(key[1], end[1] - 1), `${indent}${name}: ${literal}`.trimEnd());
  }

  const above = pairAt(text, parentPath);
  if (!above) {
    const extended = putYaml(text, parentPath, mapAt(text, parentPath.slice(0, -1))?.flow ? '{}' : '');
    return pairAt(extended, parentPath) ? putYaml(extended, path, literal) : text;
  }
  const [heading, empty] = [rangeOf(above.key), rangeOf(above.value)];
  if (!heading || (empty && empty[0] !== empty[1])) return text;
  const indent = text.slice(startOfLine(text, heading[0]), heading[0]);
  return withLineAfter(text, heading[1], `${indent}  ${name}: ${literal}`.trimEnd());
}

/** Takes out a key whose value is a scalar. */
export function dropYaml(text: string, path: string[]): string {
  const pair = pairAt(text, path);
  const [key, value] = [rangeOf(pair?.key), rangeOf(pair?.value)];
  if (!key || !value) return text;
  if (mapAt(text, path.slice(0, -1))?.flow) return text.slice(0, key[0]) + text.slice(value[1]).replace(/^\s*,\s*/, '');
  const end = text.indexOf('\n', Math.max(key[1], value[1] - 1)) + 1 || text.length;
  return text.slice(0, startOfLine(text, key[0])) + text.slice(end);
}
