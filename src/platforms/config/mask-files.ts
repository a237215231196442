import { posix } from 'node:path';
import { isMap, isPair, isScalar, type Pair, parseDocument, visit } from 'yaml';
import type { ConfigFile, Installation, Settings } from '../../model/facts/facts.js';
import { dataDirOf, leavesOf, URL_SETTINGS, urlsOf } from '../../model/facts/settings.js';
import { hostOf, isSpecific } from '../../model/facts/urls.js';
import { MASK, maskUserInfo } from '../mask.js';
import { ALLOWED_DIRECTIVE, ALLOWED_POD_FIELD, isAllowedSetting, isAllowedVariable } from './allowed.js';
import { ENTRY } from './env.js';
import { CommandMask, type CommandRules } from './mask-command.js';
import { maskScript, type ScriptRules } from './mask-script.js';
import { readUnit } from './read-unit.js';

/** A directive with the lines that continue it, or else any other line. */
const UNIT_LINE = /^([ \t]*(\w+)[ \t]*=[ \t]*)((?:\\\r?\n(?:[ \t]*[#;].*\r?\n)*|.)*)|^.+/gm;
const ENVIRONMENT_WORD = /(?:"(?:[^"\\]|\\[\s\S])*"|'[^']*'|\\[^\r\n]|[^\s\\])+/g;
const SECTION_HEADING = /^[ \t]*#? ?\[[A-Za-z-]+\][ \t]*$/;
/** Flags that a unit's other commands may share with etcd, and that hold no secret there either. */
const IDENTITY_FLAG = /^(name|data-dir|initial-cluster(-state)?|.+-(urls|file))$/;
const LINE_BREAK = /\\?\r?\n/g;

/**
 * An installation as the facts may hold it: with every value masked that is not known to be harmless. Its files keep
 * their line numbers and give the same settings, so an edit of them shows what the edit of the host's copy will do.
 */
export function maskInstallation(etcd: Installation): Installation {
  const masker = new FileMask(etcd);
  const files = etcd.files.map((file) => ({ ...file, text: masker.mask(file) }));
  return {
    ...etcd,
    editObstacle: lostInMasking(etcd, files),
    settings: maskSettings(etcd.settings),
    liveSettings: etcd.liveSettings && maskSettings(etcd.liveSettings),
    files,
  };
}

/** A plan is made from the masked files. If they read otherwise than the host's, it cannot vouch for an edit. */
function lostInMasking({ host, service, files }: Installation, masked: ConfigFile[]): string | undefined {
  if (!host) return undefined;
  const [real, shown] = [readUnit(files, service, host), readUnit(masked, service, host)];
  const differs = (name: string): boolean => maskUserInfo(real.settings[name] ?? '') !== (shown.settings[name] ?? '');
  const lost = Object.keys({ ...real.settings, ...shown.settings })
    .filter(isAllowedSetting)
    .find(differs);
  if (lost === undefined && shown.obstacle === real.obstacle) return undefined;
  return `${service} gives etcd its ${lost ?? 'settings'} in too roundabout a way`;
}

function maskSettings(settings: Settings): Settings {
  const entries = Object.entries(settings);
  return Object.fromEntries(
    entries.map(([name, value]) => [name, value === '' || isAllowedSetting(name) ? maskUserInfo(value) : MASK]),
  );
}

/** Matches a member's own addresses and paths, which a join or a move replaces wherever a file mentions them. */
function identityPattern(settings: Settings): RegExp {
  const escaped = (text: string): string => text.replace(/\W/g, '\\$&');
  const hosts = URL_SETTINGS.flatMap((name) => urlsOf(settings, name).map(hostOf)).filter(isSpecific);
  const leafDirs = leavesOf(settings).flatMap((leaf) => [posix.dirname(leaf.cert), posix.dirname(leaf.key)]);
  const patterns = [
    ...leafDirs.filter((dir) => dir.length > 1).map((dir) => String.raw`${escaped(dir)}/[\w.-]+`),
    ...[...hosts, dataDirOf(settings)].filter(Boolean).map(escaped),
  ];
  return new RegExp(`(?<![A-Za-z0-9.])(${patterns.join('|')})(?![A-Za-z0-9])`);
}

class FileMask {
  private readonly identity: RegExp;
  private readonly rules: CommandRules;
  private readonly scripts: string[];
  /** It has seen the command that starts etcd, and so knows which variables that needs. */
  private readonly start: CommandMask;

  constructor({ settings, files }: Installation) {
    this.identity = identityPattern(settings);
    const values = Object.entries(settings).flatMap(([name, value]) => (isAllowedSetting(name) ? [value] : []));
    this.scripts = files.flatMap(({ syntax, path }) => (syntax === 'script' ? [path] : []));
    this.rules = {
      allowsFlag: isAllowedSetting,
      allowsVariable: (name) => isAllowedVariable(name) || this.start.valueVariables.has(name),
      // A script may take its settings as arguments.
      allowsWord: (word) => this.scripts.includes(word) || (this.scripts.length > 0 && values.includes(word)),
      hide: (text) => this.hide(text),
    };
    this.start = new CommandMask(this.rules);
    // A variable that is needed may be made of others.
    const needed = (): number => this.start.valueVariables.size + this.start.wordVariables.size;
    for (let known = -1; known < needed(); ) {
      known = needed();
      for (const file of files) this.learnFrom(file);
    }
  }

  private learnFrom({ syntax, text }: ConfigFile): void {
    const assigned = (name: string, raw: string): string => {
      if (this.rules.allowsVariable(name)) return this.start.value(raw);
      return this.start.wordVariables.has(name) ? this.start.mask(raw) : raw;
    };
    if (syntax === 'script') maskScript(text, { ...this.scriptRules(), command: () => this.start, variable: assigned });
    for (const [, , directive, value = ''] of syntax === 'unit' ? text.matchAll(UNIT_LINE) : [])
      if (directive === 'ExecStart') this.start.mask(value);
  }

  private scriptRules(): ScriptRules {
    return {
      command: () => new CommandMask(this.rules),
      variable: (name, raw) => this.variable(name, raw),
      isScript: (path) => this.scripts.includes(path),
      comment: (text) => this.otherLine(text),
      hide: (text) => this.hide(text),
    };
  }

  mask({ syntax, text }: ConfigFile): string {
    if (syntax === 'unit') return this.unit(text);
    if (syntax === 'script') return maskScript(text, this.scriptRules());
    return syntax === 'env' ? this.envFile(text) : this.yaml(text, syntax);
  }

  /** All but the member's own addresses and paths, so that a diff shows where they are replaced. */
  private hide(text: string): string {
    const parts = text.replace(LINE_BREAK, '').split(this.identity);
    const hidden = parts.map((part, index) => (index % 2 === 1 || part === '' ? part : MASK));
    return hidden.join('') + (text.match(LINE_BREAK) ?? []).join('');
  }

  /** The value of a variable, with any quotes around it. */
  private variable(name: string, raw: string): string {
    if (this.rules.allowsVariable(name)) return maskUserInfo(raw);
    if (this.start.wordVariables.has(name)) return new CommandMask(this.rules).mask(raw);
    const [, quote = '', value = raw] = /^(["'])(.*)\1$/s.exec(raw) ?? [];
    return quote + this.hide(value) + quote;
  }

  /** A line that sets nothing. People leave old passwords in comments, and installers leave etcd's defaults. */
  private otherLine(line: string): string {
    const [, name] = /^[ \t]*[#;] ?(\w+)=\S*$/.exec(line) ?? [];
    if (SECTION_HEADING.test(line) || (name && isAllowedVariable(name))) return maskUserInfo(line);
    return line.replace(/^([ \t]*(?:[#;]+[ \t]*)?)(.*)/, (_, lead: string, rest: string) => lead + this.hide(rest));
  }

  private envFile(text: string): string {
    return text.replace(new RegExp(`${ENTRY.source}|^.+`, 'gm'), (line, lead: string, name?: string, raw = '') => {
      // The last line of a key in base64 looks like a variable with no value.
      if (!name || (/^=*$/.test(raw) && !name.includes('_'))) return this.otherLine(line);
      return lead + this.variable(name, raw);
    });
  }

  private unit(text: string): string {
    return text.replace(UNIT_LINE, (line, lead: string, directive?: string, value = '') => {
      if (!directive) return this.otherLine(line);
      if (directive === 'Environment')
        return lead + value.replace(ENVIRONMENT_WORD, (word: string) => this.assignment(word));
      if (!directive.startsWith('Exec'))
        return lead + (ALLOWED_DIRECTIVE.test(directive) ? maskUserInfo(value) : this.hide(value));
      const [, program = '', rest = ''] = /^([-@:+!]*[\w./%-]+\s?|)(.*)$/s.exec(value) ?? [];
      const allowsFlag = (name: string): boolean =>
        isAllowedSetting(name) && (directive === 'ExecStart' || IDENTITY_FLAG.test(name));
      const command = new CommandMask({ ...this.rules, allowsFlag });
      // The program is always shown, but bears on how its arguments are read.
      command.mask(program);
      return lead + program + command.mask(rest);
    });
  }

  /** One word of `Environment=`: `A=b`, `A="b"` or `"A=b"`. */
  private assignment(word: string): string {
    const [, quote = '', name, value = ''] = /^(["']?)(\w+)=(.*)\1$/s.exec(word) ?? [];
    if (name) return `${quote}${name}=${this.variable(name, value)}${quote}`;
    return /^[#;]/.test(word) ? this.otherLine(word) : this.hide(word);
  }

  private yaml(text: string, syntax: 'yaml' | 'manifest'): string {
    const command = new CommandMask(this.rules);
    // Outside the scalars there is only punctuation, and comments.
    const between = (from: number, to?: number): string =>
      text.slice(from, to).replace(/#.*/g, (comment) => this.otherLine(comment));
    let masked = '';
    let done = 0;
    visit(parseDocument(text, { uniqueKeys: false }), {
      Scalar: (role, scalar, ancestors) => {
        const [from, to] = scalar.range ?? [done, done];
        const raw = text.slice(from, to);
        const path = ancestors.filter(isPair).map(keyOf).join('.');
        masked += between(done, from);
        done = to;
        if (role === 'key' || scalar.value === null) masked += raw;
        else if (syntax === 'yaml') masked += this.scalar(raw, isAllowedSetting(withoutTlsSection(path)));
        else if (/^spec\.containers\.(command|args)$/.test(path)) masked += command.mask(raw);
        else masked += this.scalar(raw, ALLOWED_POD_FIELD.test(path) || isAllowedPodVariable(path, ancestors.at(-2)));
      },
    });
    return masked + between(done);
  }

  private scalar(raw: string, allowed: boolean): string {
    if (allowed) return maskUserInfo(raw);
    // The mask is a plain scalar, which no backslash continues. What follows it on its last line must stay indented.
    const indent = /\n([ \t]*).*$/.exec(raw)?.[1] ?? '';
    return this.hide(raw.replace(/\\(?=\r?\n)/g, '')) + indent;
  }
}

function keyOf(pair: Pair): string {
  return isScalar(pair.key) ? String(pair.key.value) : '';
}

function withoutTlsSection(path: string): string {
  return path.replace(/^(client|peer)-transport-security\./, '');
}

function isAllowedPodVariable(path: string, entry: unknown): boolean {
  return path === 'spec.containers.env.value' && isMap(entry) && isAllowedVariable(String(entry.get('name')));
}
