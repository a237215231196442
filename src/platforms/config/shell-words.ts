import type { Environment } from './env.js';
import { DOUBLE_QUOTED, EXPANSION } from './shell-syntax.js';
import { isKnown, UNKNOWN } from './specifiers.js';

/** What a word's expansions draw on. */
export interface Scope {
  variables: Environment;
  /** `$0`, `$1` and so on. */
  parameters: string[];
  hostname: string;
}

const REFERENCE = String.raw`${EXPANSION}|\$(?:[A-Za-z_]\w*|[\d@*#?$!])`;
const PART = new RegExp(String.raw`'[^']*'|${DOUBLE_QUOTED}|${REFERENCE}|\\\r?\n|\\.|[\s\S]`, 'g');
const IN_QUOTES = new RegExp(String.raw`\\\r?\n|\\["\\$\x60]|${REFERENCE}`, 'g');
/** Marks where an expansion outside quotes splits a word. */
const BREAK = '\x01';
/** The only commands whose output is known without running them. */
export const HOSTNAME_COMMAND = /^(?:\$\(|`) *(?:(?:\/usr)?\/bin\/)?(?:hostname( -s| --short)?|uname -n) *[)`]$/;

/** The arguments that one written word becomes. */
export function expandWord(raw: string, scope: Scope): string[] {
  if (/^"\$(@|\{@\})"$/.test(raw)) return scope.parameters.slice(1);
  const fields = expand(raw, scope, (value) => value.replace(/\s+/g, BREAK)).split(BREAK);
  return fields.length === 1 && /["']/.test(raw) ? fields : fields.filter((field) => field !== '');
}

/** The value of an assignment, which is never split. */
export function expandValue(raw: string, scope: Scope): string {
  return expand(raw, scope, (value) => value);
}

function expand(raw: string, scope: Scope, unquoted: (value: string) => string): string {
  const escaped = (part: string): string => (part.endsWith('\n') ? '' : part.slice(1));
  if (/^~(\/|$)/.test(raw)) return (scope.variables.HOME ?? UNKNOWN) + expand(raw.slice(1), scope, unquoted);
  return raw.replace(PART, (part) => {
    if (part.length === 1) return part;
    if (part.startsWith("'")) return part.slice(1, -1);
    if (part.startsWith('\\')) return escaped(part);
    if (!part.startsWith('"')) return unquoted(resultOf(part, scope));
    return part.slice(1, -1).replace(IN_QUOTES, (each) => (each[0] === '\\' ? escaped(each) : resultOf(each, scope)));
  });
}

function resultOf(expansion: string, scope: Scope): string {
  const hostname = HOSTNAME_COMMAND.exec(expansion);
  if (hostname) return hostname[1] ? scope.hostname.replace(/\..*/, '') : scope.hostname;
  const reference = expansion.replace(/^\$\{(.*)\}$/s, '$$$1');
  const [, name, operator, fallback = ''] = /^\$(\w+|[@*])(?:(:?-)(.*))?$/s.exec(reference) ?? [];
  if (name === undefined) return UNKNOWN;
  if (name === '@' || name === '*') return scope.parameters.slice(1).join(' ');
  const value = /^\d/.test(name) ? scope.parameters[Number(name)] : scope.variables[name];
  if (value !== undefined && !isKnown(value)) return value;
  const missing = value === undefined || (value === '' && operator === ':-');
  return operator && missing ? expandValue(fallback, scope) : (value ?? '');
}
