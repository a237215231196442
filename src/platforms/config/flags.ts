import type { Settings } from '../../model/facts/facts.js';
import { SUBSTITUTION } from './shell-syntax.js';

/** Go's rules: `--k=v`, `--k v`, one dash or two, and a bare flag for true. */
export function settingsFromArgs(args: string[]): Settings {
  const settings: Settings = {};
  args.forEach((arg, i) => {
    const [, name, value] = /^--?([a-z][\w-]*)(?:=(.*))?$/s.exec(arg) ?? [];
    const next = args[i + 1];
    if (name) settings[name] = value ?? (next === undefined || /^-\D/.test(next) ? 'true' : next);
  });
  return settings;
}

export interface Found {
  start: number;
  /** Of the value, inside any quotes. */
  from: number;
  to: number;
  end: number;
  /** A flag with no value, which stands for true. */
  bare: boolean;
}

/** A value, in quotes that may themselves be escaped. A command that a shell would substitute belongs to it. */
const VALUE = String.raw`(?<quote>\\?["']|)(?<value>(?:${SUBSTITUTION}|[^\s"'\\;])*)\k<quote>`;

function findAll(text: string, pattern: string): Found[] {
  return [...text.matchAll(new RegExp(pattern, 'g'))].flatMap((match) => {
    const { quote = '', value } = match.groups ?? {};
    if (/^\s*[#;]/.test(text.slice(text.lastIndexOf('\n', match.index) + 1, match.index))) return [];
    const end = match.index + match[0].length;
    const to = end - quote.length;
    return [{ start: match.index, from: to - (value?.length ?? 0), to, end, bare: value === undefined }];
  });
}

/** Where text has a flag: on a command line, over continued lines, or in a manifest's list. */
export function findFlag(text: string, name: string): Found[] {
  const flag = String.raw`(?<=^|[\s"'=])--?${name.replace(/\W/g, '\\$&')}`;
  return findAll(text, String.raw`${flag}(?:(?:=|(?:[ \t]|\\\r?\n)+(?!-\D|\s|\\\r?\n|$))${VALUE}|(?=[\s"'\\]|$))`);
}

/** Where a command, a script or an `Environment=` line assigns to a variable. */
export function findAssignment(text: string, variable: string): Found[] {
  return findAll(text, String.raw`(?<=^|[\s"'=;])${variable}=${VALUE}`);
}

export function withValue(text: string, { from, to, bare }: Found, value: string): string {
  return `${text.slice(0, from)}${bare ? '=' : ''}${value}${text.slice(to)}`;
}

/** Where it gives the flag a literal value. */
function find(text: string, name: string): Found[] {
  return findFlag(text, name).filter(({ from, to, bare }) => !bare && !text.slice(from, to).includes('$'));
}

export function flagValues(text: string, name: string): { index: number; value: string }[] {
  return find(text, name).map(({ start, from, to }) => ({ index: start, value: text.slice(from, to) }));
}

export function hasFlag(text: string, name: string): boolean {
  return find(text, name).length > 0;
}

export function setFlag(text: string, name: string, value: string): string {
  return find(text, name).reduceRight((edited, { from, to }) => edited.slice(0, from) + value + edited.slice(to), text);
}

/** What sets a flag off from the word before it, as its own line or list item, and the quote that opens it. */
function leadOf(text: string, { start }: Found): { gap?: string; quote: string } {
  const before = text.slice(Math.max(0, start - 200), start);
  const [, gap, quote = ''] = /(\r?\n[ \t]*- +|[ \t]*\\\r?\n[ \t]*)(["']?)$/.exec(before) ?? [];
  return { gap, quote };
}

/** Adds a flag after another, laid out like it. */
export function addFlag(text: string, after: Found, name: string, value: string): string {
  const { gap = ' ', quote } = leadOf(text, after);
  const end = after.end + quote.length;
  return `${text.slice(0, end)}${gap}${quote}--${name}=${value}${quote}${text.slice(end)}`;
}

/** Takes out a flag wherever it stands, and its line if it has that to itself. */
export function removeFlag(text: string, name: string): string {
  return findFlag(text, name).reduceRight((edited, found) => {
    const { gap = text[found.start - 1] === ' ' ? ' ' : '', quote } = leadOf(text, found);
    return edited.slice(0, found.start - gap.length - quote.length) + edited.slice(found.end + quote.length);
  }, text);
}
