import { posix } from 'node:path';
import { split } from 'shlex';
import type { ConfigFile, UnitHost } from '../../model/facts/facts.js';
import { Unrecognised } from '../platform.js';
import { type Environment, parseEnvironmentFile } from './env.js';
import { expandSpecifiers, UNKNOWN } from './specifiers.js';

/** A unit's [Service] section, with its drop-ins applied and its specifiers expanded. */
export class Service {
  private readonly directives = new Map<string, string[]>();

  constructor(
    private readonly files: ConfigFile[],
    readonly unit: string,
    readonly host: UnitHost,
  ) {
    for (const file of files.filter((each) => each.syntax === 'unit')) {
      const text = file.text.replace(/^[ \t]*[#;].*(\r?\n)?/gm, '').replace(/\\\r?\n/g, ' ');
      let inService = true;
      for (const [, section, key = '', raw = ''] of text.matchAll(/^[ \t]*(?:\[(.*)\]|(\w+)[ \t]*=(.*))/gm)) {
        if (section !== undefined) inService = section === 'Service';
        else if (inService) this.assign(key, expandSpecifiers(raw.trim(), unit, host));
      }
    }
  }

  /** An empty value takes back all earlier ones. */
  private assign(key: string, value: string): void {
    this.directives.set(key, value === '' ? [] : [...this.all(key), value]);
  }

  all(key: string): string[] {
    return this.directives.get(key) ?? [];
  }

  last(key: string): string | undefined {
    return this.all(key).at(-1);
  }

  /** The words of a directive that may be given several times. */
  list(key: string): string[] {
    return this.all(key).flatMap((value) => words(value, this.unit));
  }

  get workingDirectory(): string {
    const dir = this.last('WorkingDirectory')?.replace(/^-/, '') ?? '/';
    return dir === '~' ? (this.host.home ?? UNKNOWN) : dir;
  }

  get environmentFiles(): { path: string; optional: boolean }[] {
    return this.all('EnvironmentFile').map((value) => ({
      path: value.replace(/^-/, ''),
      optional: value.startsWith('-'),
    }));
  }

  /** What its commands start with. A file overrides `Environment=`, wherever that stands. */
  get environment(): Environment {
    const env: Environment = {};
    const user = this.last('User');
    if (user) Object.assign(env, { USER: user, HOME: this.host.home ?? UNKNOWN });
    for (const [key, variable, root] of MANAGED_DIRECTORIES) {
      const dirs = this.list(key).map((dir) => posix.join(root, dir.replace(/:.*/, '')));
      if (dirs.length > 0) env[variable] = dirs.join(':');
    }
    if (this.all('LoadCredential').length > 0) env.CREDENTIALS_DIRECTORY = UNKNOWN;
    for (const word of this.list('Environment')) {
      const [, name, value = ''] = /^(\w+)=(.*)$/s.exec(word) ?? [];
      if (name) env[name] = value;
    }
    for (const file of this.files) if (file.syntax === 'env') Object.assign(env, parseEnvironmentFile(file.text));
    for (const word of this.list('UnsetEnvironment')) {
      const [name = '', value = env[name]] = word.split(/=(.*)/s);
      if (env[name] === value) delete env[name];
    }
    return env;
  }

  /** One line of an `Exec` directive, as the program gets it. It is `optional` if systemd goes on when it fails. */
  command(line: string, env: Environment): { args: string[]; optional: boolean } {
    const [first = '', ...rest] = words(line, this.unit);
    const [, prefixes = '', program = ''] = /^([-@:+!]*)(.*)$/s.exec(first) ?? [];
    const given = prefixes.includes('@') ? rest.slice(1) : rest;
    const expand = (word: string): string[] =>
      /^\$\w+$/.test(word)
        ? words(env[word.slice(1)] ?? '', this.unit)
        : [word.replace(/\$\$|\$\{(\w+)\}/g, (_, name?: string) => (name ? (env[name] ?? '') : '$'))];
    const args = [program, ...(prefixes.includes(':') ? given : given.flatMap(expand))];
    return { args, optional: prefixes.includes('-') };
  }
}

/** Directories that systemd makes for a service, and names in its environment. */
const MANAGED_DIRECTORIES = [
  ['StateDirectory', 'STATE_DIRECTORY', '/var/lib'],
  ['LogsDirectory', 'LOGS_DIRECTORY', '/var/log'],
  ['RuntimeDirectory', 'RUNTIME_DIRECTORY', '/run'],
  ['CacheDirectory', 'CACHE_DIRECTORY', '/var/cache'],
  ['ConfigurationDirectory', 'CONFIGURATION_DIRECTORY', '/etc'],
] as const;

export const SHELL = /(^|\/)(ba|da)?sh$/;

/** What systemd would run for a client's unit, from its files alone. A `sh -c` is taken to hold one command. */
export function commandOf(
  files: ConfigFile[],
  unit: string,
  hostname: string,
): { args: string[]; env: Environment; dir: string } {
  const service = new Service(files, unit, { hostname });
  const env = service.environment;
  const { args } = service.command(service.last('ExecStart') ?? '', env);
  const script = SHELL.test(args[0] ?? '') && args[1] === '-c' ? args[2] : undefined;
  return { args: script === undefined ? args : service.command(script, env).args, env, dir: service.workingDirectory };
}

export function words(text: string, where: string): string[] {
  try {
    return split(text);
  } catch {
    throw new Unrecognised(`${where} has a quote that is never closed`);
  }
}
