import { library } from '../lazy.js';
import { LIMITS } from '../limits.js';
import { errorAt, integer, mapLeaves, type Place, type Setting, Unsafe, type Value } from '../values.js';

const DIGITS = String.raw`\d+(?:_\d+)*`;
const INTEGER = String.raw`0[xX](?:_?[\da-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+|[1-9]\d*(?:_\d+)*|0+(?:_0+)*`;
const EXPONENT = `[eE][-+]?${DIGITS}`;
const FLOAT = String.raw`(?:${DIGITS}\.(?:${DIGITS})?|\.${DIGITS})(?:${EXPONENT})?|${DIGITS}${EXPONENT}`;
const STRING = String.raw`(?:[rRbBuU]|[rR][bB]|[bB][rR])?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`;
const TOKEN = new RegExp(
  String.raw`[ \t]*(?:(${STRING})|((?:[-+]?(?:${FLOAT}|${INTEGER})|True|False|None)(?![\w.]))|([[\](){},:])|#.*|$)`,
  'y',
);
const WORDS: Record<string, Value> = { True: true, False: false, None: null };

/** An INI value: a Python literal if it is one, and otherwise the text itself. */
export function iniValue(text: string, at: Place): Setting {
  const tokens = literalTokens(text, at);
  const value = tokens && evaluate(tokens);
  if (!tokens || value === undefined) return { value: text, at };
  return typeof value === 'string' ? { value, at } : { value, text: tokens.join('').trim(), at };
}

/** py-ast also does arithmetic, and would read a date as a subtraction. It is shown nothing but literals. */
function literalTokens(text: string, at: Place): string[] | undefined {
  const tokens: string[] = [];
  let depth = 0;
  let afterValue = false;
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length; ) {
    const match = TOKEN.exec(text);
    if (!match) return undefined;
    const [token, string, atom, mark = ''] = match;
    if (!string && !atom && !mark) break;
    const opens = /[[({]/.test(mark);
    const closes = /[\])}]/.test(mark);
    if ((afterValue && (atom || opens)) || (depth === 0 && (closes || mark === ':'))) return undefined;
    depth += Number(opens) - Number(closes);
    if (depth > LIMITS.nesting)
      throw errorAt(at, `values are nested more than ${LIMITS.nesting} deep`, 'Flatten them.');
    afterValue = !mark || closes;
    tokens.push(token);
  }
  return depth === 0 && tokens.length > 0 ? tokens : undefined;
}

function evaluate(tokens: string[]): Value | undefined {
  const source = tokens.join('').trim();
  if (tokens.length === 1) {
    if (/^['"][^\\]*$/.test(source)) return source.slice(1, -1);
    if (Object.hasOwn(WORDS, source)) return WORDS[source];
    if (/^[-+.\d]/.test(source)) return number(source);
  }
  // `{{ 1 }}` is a set within a set, which Python refuses.
  if (/^\{\s*\{/.test(source)) return undefined;
  try {
    const value = mapLeaves(library('py-ast').literalEval(`(${source})`), (leaf) => leaf as Value);
    return typeof value === 'string' && /^r?b/i.test(source) ? new Unsafe(value) : value;
  } catch {
    return undefined;
  }
}

function number(source: string): number | bigint {
  const digits = source.replace(/^[-+]|_/g, '');
  const sign = source.startsWith('-') ? -1 : 1;
  return /^(0[xob]|\d+$)/i.test(digits) ? integer(BigInt(sign) * BigInt(digits)) : sign * Number(digits);
}
