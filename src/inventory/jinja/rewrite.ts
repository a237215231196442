/*
 * MiniJinja wants every variable up front, and lets an undefined one through as empty text in `'a' ~ nope`. So each
 * reference, such as `hostvars[x].ip`, is rewritten as a call, `_need("hostvars", _need("x"), "ip")`, which is resolved
 * only if it is reached. Where Jinja tolerates an undefined value, the call is `_maybe`.
 */

import { LIMITS } from '../limits.js';

const STRING = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;
const TOKEN = new RegExp(String.raw`${STRING}|[A-Za-z_]\w*|\d+(?:\.\d+)?|[=!<>]=|\*\*|//|\S`, 'gs');
const TAG = new RegExp(
  String.raw`\{#.*?(?:#\}|$)|\{%-?\s*raw\s*-?%\}.*?(?:endraw\s*-?%\}|$)|(\{[{%][-+]?)((?:${STRING}|.)*?)(-?(?:\}\}(?!\})|%\})|$)`,
  'gs',
);
const KEYWORD = /^(and|or|not|in|is|if|elif|else|endif|for|endfor|set|endset|loop|[tT]rue|[fF]alse|[nN]one)$/;
const NAME = /^[A-Za-z_]/;
const CHOOSERS = ['default', 'd', 'ternary'];
const EXTRACT = /(['"])extract\1\s*,\s*hostvars\b/g;

export interface Rewritten {
  source: string;
  /** The template was one `{{ }}`, so its value keeps its type, and `source` is the bare expression. */
  isExpression: boolean;
}

export function rewrite(template: string): Rewritten {
  const declared = template.matchAll(/\{%[-+]?\s*(?:for|set)\s+(\w+(?:\s*,\s*\w+)*)/g);
  const locals = new Set([...declared].flatMap((match) => match[1]?.split(/\W+/) ?? []));
  let expression: string | undefined;
  const source = template.replace(TAG, (tag: string, open?: string, code = '', close = '') => {
    if (!open) return tag;
    const rewritten = rewriteCode(tokenize(code, open.startsWith('{{')), locals, false);
    if (open.startsWith('{{') && close.endsWith('}}') && tag === template.trimEnd()) expression = rewritten;
    return `${open} ${rewritten} ${close}`;
  });
  return { source: expression ?? source, isExpression: expression !== undefined };
}

function tokenize(code: string, literalBackslashes: boolean): string[] {
  let depth = 0;
  return (code.replace(EXTRACT, "'_hostvar'").match(TOKEN) ?? []).map((token) => {
    depth = Math.max(0, depth + depthChange(token));
    if (depth > LIMITS.nesting) throw new Error(`brackets are nested more than ${LIMITS.nesting} deep`);
    // Within `{{ }}`, Ansible takes a backslash in a string as it stands.
    return literalBackslashes ? token.replace(/\\\\|\\(?!['"])/g, '$&$&') : token;
  });
}

function depthChange(token = ''): number {
  return Number(/^[[({]$/.test(token)) - Number(/^[\])}]$/.test(token));
}

function rewriteCode(tokens: string[], locals: Set<string>, tolerant: boolean): string {
  const output: string[] = [];
  for (let index = 0; index < tokens.length; ) {
    const [before, token = '', after] = [tokens[index - 1], tokens[index], tokens[index + 1]];
    if (before === '|' && CHOOSERS.includes(token) && after === '(') {
      // An argument that is not chosen may be undefined.
      const end = closing(tokens, index + 1);
      output.push(`${token}(${rewriteCode(tokens.slice(index + 2, end), locals, true)}${tokens[end] ?? ''}`);
      index = end + 1;
      if (!tolerant && !isGuard(tokens, index)) output.push('| _defined');
      continue;
    }
    const isMember =
      before === '|' || before === '.' || before === 'is' || (before === 'not' && tokens[index - 2] === 'is');
    if (!NAME.test(token) || KEYWORD.test(token) || locals.has(token) || isMember || after === '(' || after === '=') {
      output.push(token);
      index += 1;
      continue;
    }
    const { steps, end } = readSteps(tokens, index + 1, locals);
    const isArgument = tolerant && [undefined, ','].includes(before) && [undefined, ','].includes(tokens[end]);
    output.push(`${isArgument || isGuard(tokens, end) ? '_maybe' : '_need'}(${[`"${token}"`, ...steps].join(', ')})`);
    index = end;
  }
  return output.join(' ');
}

/** The attributes and subscripts after a name, up to a slice or a method. `.index(x)` becomes the step `[x]`. */
function readSteps(tokens: string[], start: number, locals: Set<string>): { steps: string[]; end: number } {
  const steps: string[] = [];
  let index = start;
  for (;;) {
    const [token, next = '', third] = tokens.slice(index, index + 3);
    if (token === '.' && third !== '(') {
      steps.push(NAME.test(next) ? `"${next}"` : next);
      index += 2;
      continue;
    }
    if (token !== '[' && !(token === '.' && next === 'index')) return { steps, end: index };
    const open = token === '[' ? index : index + 2;
    const end = closing(tokens, open);
    const inner = tokens.slice(open + 1, end);
    if (inner.includes(':') || end === tokens.length) return { steps, end: index };
    const code = rewriteCode(inner, locals, false);
    steps.push(token === '[' ? code : `[${code}]`);
    index = end + 1;
  }
}

function isGuard(tokens: string[], index: number): boolean {
  return /^(\| (default|d|mandatory)|is (not )?(un)?defined)\b/.test(tokens.slice(index, index + 3).join(' '));
}

function closing(tokens: string[], open: number): number {
  let depth = 0;
  for (let index = open; index < tokens.length; index += 1) {
    depth += depthChange(tokens[index]);
    if (depth === 0) return index;
  }
  return tokens.length;
}
