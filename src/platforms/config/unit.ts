import { split } from 'shlex';
import type { ConfigFile } from '../../model/facts/facts.js';
import { Unrecognised } from '../platform.js';
import { type Environment, parseEnv } from './env.js';

/** What systemd would run for a unit, from its files alone. */
export function commandOf(
  files: ConfigFile[],
  unit: string,
  hostname: string,
): { args: string[]; env: Environment; dir: string } {
  const name = unit.replace(/\.service$/, '');
  const [prefix = '', instance = ''] = name.split('@');
  const specifiers: Record<string, string | undefined> = {
    H: hostname,
    l: hostname.split('.')[0],
    n: unit,
    N: name,
    p: prefix,
    i: instance,
    '%': '%',
  };
  let env: Environment = {};
  let command = '';
  let dir = '/';
  for (const file of files.filter((each) => each.syntax === 'unit')) {
    const text = file.text.replace(/^[ \t]*[#;].*\n?/gm, '').replace(/\\\r?\n/g, ' ');
    for (const [, key, raw = ''] of text.matchAll(/^[ \t]*(Environment|ExecStart|WorkingDirectory)[ \t]*=(.*)$/gm)) {
      const value = raw.trim().replace(/%(.)/g, (all, letter: string) => specifiers[letter] ?? all);
      if (key === 'ExecStart') command = value.replace(/^[-@:+!]+/, '');
      else if (key === 'WorkingDirectory') dir = value.replace(/^-/, '');
      else if (value === '') env = {};
      else
        for (const word of words(value, file.path)) env[word.split('=')[0] ?? ''] = word.slice(word.indexOf('=') + 1);
    }
  }
  for (const file of files.filter((each) => each.syntax === 'env')) Object.assign(env, parseEnv(file.text));
  const expand = (list: string[]): string[] =>
    list.flatMap((word) =>
      /^\$\w+$/.test(word)
        ? words(env[word.slice(1)] ?? '', unit)
        : [word.replace(/\$\{(\w+)\}/g, (_, variable: string) => env[variable] ?? '')],
    );
  const args = words(command, unit);
  const script = /(^|\/)(ba|da)?sh$/.test(args[0] ?? '') && args[1] === '-c' ? args[2] : undefined;
  return { args: expand(script === undefined ? args : words(script, unit)), env, dir };
}

export function words(text: string, where: string): string[] {
  try {
    return split(text);
  } catch {
    throw new Unrecognised(`${where} has a quote that is never closed`);
  }
}

/** Changes a variable wherever an `Environment=` line sets it. */
export function setUnitEnv(text: string, name: string, value: string): string {
  const assignment = new RegExp(String.raw`(?<=^|[\s"'=])(${name}=["']?)[^\s"'\\]*`, 'g');
  return text.replace(/^[ \t]*Environment[ \t]*=(?:\\\r?\n|.)*/gm, (line) =>
    line.replace(assignment, (_, lead) => lead + value),
  );
}
