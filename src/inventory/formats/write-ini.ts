// The lines of an INI inventory, such that Ansible and `readIni` read back the values that were given.

import { quote } from 'shlex';

export type IniVars = Record<string, unknown>;

/** A word that is no Python literal, and needs no quotes on a host's line. */
const BARE = /^(?!(?:True|False|None)$)(?:[A-Za-z/][\w./:@%+-]*|\d+(?:\.\d+){3})$/;

export function hostLine(name: string, vars: IniVars): string {
  const words = defined(vars).map(([variable, value]) => `${variable}=${quote(literal(value))}`);
  return [name, ...words].join(' ');
}

export function varLines(vars: IniVars): string[] {
  return defined(vars).map(([variable, value]) => `${variable}=${literal(value)}`);
}

/** No text can end a comment, whichever characters its reader takes for the end of a line. */
export function commentLines(text: string): string[] {
  return text.split('\n').map((line) => `# ${line.trim().replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, '?')}`.trimEnd());
}

function defined(vars: IniVars): [string, unknown][] {
  return Object.entries(vars).filter(([, value]) => value !== undefined);
}

function literal(value: unknown): string {
  return typeof value === 'string' && BARE.test(value) ? value : python(value);
}

function python(value: unknown): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map(python).join(', ')}]`;
  if (typeof value !== 'object') return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, each]) => `${python(key)}: ${python(each)}`)
    .join(', ')}}`;
}
