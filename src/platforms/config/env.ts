import type { Settings } from '../../model/facts/facts.js';

export type Environment = Record<string, string>;

/** A variable: all up to its value, its name, and its value with any quotes. */
export const ENTRY =
  /^([ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*)("(?:[^"\\]|\\[\s\S])*"|'[^']*'|(?:\\\r?\n|[^\r\n])*?)(?=[ \t]*\r?$)/gm;

export function envName(setting: string): string {
  return `ETCD_${setting.toUpperCase().replaceAll('-', '_')}`;
}

export function settingsFromEnv(environment: Environment): Settings {
  const entries = Object.entries(environment).filter(([name, value]) => name.startsWith('ETCD_') && value);
  return Object.fromEntries(entries.map(([name, value]) => [name.slice(5).toLowerCase().replaceAll('_', '-'), value]));
}

/** An EnvironmentFile, as systemd reads it: it passes over a line that begins with `export`. */
export function parseEnvironmentFile(text: string): Environment {
  return variablesOf([...text.matchAll(ENTRY)].filter(([, lead = '']) => !/^\s*export\s+\w/.test(lead)));
}

/** A file of plain assignments that a shell sources. */
export function parseEnv(text: string): Environment {
  return variablesOf([...text.matchAll(ENTRY)]);
}

function variablesOf(entries: RegExpMatchArray[]): Environment {
  return Object.fromEntries(
    entries.map(([, , name, raw = '']) => {
      if (raw.startsWith("'")) return [name, raw.slice(1, -1)];
      const value = /^".*"$/s.test(raw) ? raw.slice(1, -1) : raw;
      return [name, value.replace(/\\\r?\n/g, '').replace(/\\(["\\$`])/g, '$1')];
    }),
  );
}

/** Changes a variable wherever the file sets it, keeping its quotes. */
export function setEnv(text: string, name: string, value: string): string {
  return text.replace(ENTRY, (all, lead: string, found: string, raw: string) => {
    const quote = /^["']/.exec(raw)?.[0] ?? '';
    return found === name ? `${lead}${quote}${value}${quote}` : all;
  });
}

/** Takes out each line that sets the variable. */
export function removeEnv(text: string, name: string): string {
  return text.replace(new RegExp(String.raw`${ENTRY.source}[ \t]*\r?\n?`, 'gm'), (all, _, found) =>
    found === name ? '' : all,
  );
}

export function addEnv(text: string, name: string, value: string): string {
  const last = [...text.matchAll(ENTRY)].findLast((entry) => entry[2]?.startsWith('ETCD_'));
  const quote = last?.[3]?.startsWith('"') ? '"' : '';
  return appendLine(text, `${last?.[1]?.includes('export') ? 'export ' : ''}${name}=${quote}${value}${quote}`);
}

export function lineEnd(text: string): string {
  return text.includes('\r\n') ? '\r\n' : '\n';
}

export function appendLine(text: string, line: string): string {
  return `${text}${text === '' || text.endsWith('\n') ? '' : lineEnd(text)}${line}${lineEnd(text)}`;
}
