import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { LIMITS } from '../limits.js';
import {
  errorAt,
  isMapping,
  mapLeaves,
  quoted,
  type Setting,
  type Settings,
  Unsafe,
  type Value,
  Vaulted,
} from '../values.js';
import { noBreakSpace } from './pasted.js';
import { plainScalar } from './yaml-scalar.js';
import { tooDeep, type YamlSyntax } from './yaml-syntax.js';

const TAG =
  /^(!|!unsafe|!vault|!vault-encrypted|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|binary|timestamp))$/;

/** Turns YAML nodes into values, and remembers where each entry was written. */
export class ValueBuilder {
  /** The entries of each mapping and list, in the order of the file. */
  readonly entries = new WeakMap<object, Settings>();
  private readonly anchors = new Map<string, { setting: Setting; size: number; height: number }>();
  private size = 0;
  private aliased = 0;
  private deepest = 0;

  constructor(
    private readonly syntax: YamlSyntax,
    private readonly allowRepeatedKeys: boolean,
  ) {}

  build(node: ParsedNode | null, depth = 0): Setting {
    const at = this.syntax.placeAt(node?.range[0] ?? 0);
    if (node === null) return { value: null, at };
    if (isAlias(node)) {
      const anchor = this.anchors.get(node.source);
      if (!anchor) throw errorAt(at, 'an alias has no anchor before it', 'Quote a value that starts with `*`.');
      this.size += anchor.size;
      this.aliased += anchor.size;
      this.deepest = Math.max(this.deepest, depth + anchor.height);
      if (this.deepest > LIMITS.nesting) throw tooDeep(at);
      if (this.aliased > LIMITS.aliasValues) {
        throw errorAt(at, `aliases stand for more than ${LIMITS.aliasValues} values`, 'Use fewer aliases of aliases.');
      }
      return { ...anchor.setting, at };
    }
    if (depth > LIMITS.nesting) throw tooDeep(at);
    if (node.tag && !TAG.test(node.tag)) {
      throw errorAt(at, 'the YAML tag is not known', 'Quote a value that starts with `!`.');
    }
    const [sizeBefore, deepestBefore] = [this.size++, this.deepest];
    this.deepest = depth;
    const setting: Setting = { value: null, at };
    if (isScalar(node)) {
      // A key and its value then read as one piece of text.
      if (node.type === 'PLAIN' && /^[\w.-]+:\u00a0/.test(node.source)) throw noBreakSpace(at);
      setting.value = scalar(node, this.syntax.isJson);
      if (typeof setting.value !== 'object' && typeof setting.value !== 'string') setting.text = node.source;
    } else {
      const entries: Settings = isMap(node)
        ? this.pairs(node, depth + 1)
        : new Map(node.items.map((item, index) => [String(index), this.build(item as ParsedNode, depth + 1)]));
      if (node.tag === '!unsafe') for (const [key, entry] of entries) entries.set(key, unsafe(entry));
      const pairs = [...entries].map(([key, entry]) => [key, entry.value] as const);
      const value = isMap(node) ? Object.fromEntries(pairs) : pairs.map(([, item]) => item);
      this.entries.set(value, entries);
      setting.value = value;
    }
    if (node.anchor)
      this.anchors.set(node.anchor, { setting, size: this.size - sizeBefore, height: this.deepest - depth });
    this.deepest = Math.max(this.deepest, deepestBefore);
    return setting;
  }

  private pairs(node: YAMLMap.Parsed, depth: number): Settings {
    const own: Settings = new Map();
    const merged: Settings = new Map();
    for (const pair of node.items) {
      const key = this.build(pair.key, depth);
      if (typeof key.value === 'object' && key.value !== null) {
        throw errorAt(key.at, 'a key is not plain text', 'Quote a value that starts with `{{`.');
      }
      const name = key.text ?? String(key.value);
      const entry = { ...this.build(pair.value, depth), at: key.at };
      const earlier = own.get(name);
      if (name === '<<') {
        // Of several sources, the first wins.
        for (const source of [entry.value].flat().reverse()) {
          if (!isMapping(source)) throw errorAt(key.at, '`<<` can merge only mappings', 'Give it an alias of one.');
          for (const [inherited, setting] of this.entries.get(source) ?? []) merged.set(inherited, setting);
        }
      } else if (earlier && !this.allowRepeatedKeys) {
        const message = `the key ${quoted(name)} is repeated, which would drop the one on line ${earlier.at.line}`;
        throw errorAt(key.at, message, 'Merge the two entries.');
      } else own.set(name, entry);
    }
    return merged.size === 0 ? own : new Map([...merged, ...own]);
  }
}

function scalar({ tag, type, source }: Scalar.Parsed, isJson: boolean): Value {
  if (isJson && type === 'PLAIN' && /\de/i.test(source)) return Number(source);
  if (tag === '!unsafe') return new Unsafe(source);
  if (tag?.startsWith('!vault')) return new Vaulted(source);
  return (tag ? /:(int|float|bool|null)$/.test(tag) : type === 'PLAIN') ? plainScalar(source) : source;
}

function unsafe(setting: Setting): Setting {
  const value = mapLeaves(setting.value, (leaf) => (typeof leaf === 'string' ? new Unsafe(leaf) : (leaf as Value)));
  return { ...setting, value };
}
