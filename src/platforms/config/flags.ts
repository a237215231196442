import type { Settings } from '../../model/facts/facts.js';

/** Go's rules: `--k=v`, `--k v`, one dash or two, and a bare flag for true. */
export function settingsFromArgs(args: string[]): Settings {
  const settings: Settings = {};
  args.forEach((arg, i) => {
    const [, name, value] = /^--?([a-z][\w-]*)(?:=(.*))?$/s.exec(arg) ?? [];
    const next = args[i + 1];
    if (name) settings[name] = value ?? (next === undefined || next.startsWith('-') ? 'true' : next);
  });
  return settings;
}

interface Found {
  start: number;
  /** Of the value, inside any quotes. */
  from: number;
  to: number;
  end: number;
}

/** Where text gives a flag a literal value: on a command line, over continued lines, or in a manifest's list. */
function find(text: string, name: string): Found[] {
  const flag = new RegExp(
    String.raw`(?<=^|[\s"'=])--?${name.replace(/\W/g, '\\$&')}(?:=|(?:[ \t]|\\\r?\n)+)(\\?["']|)([^\s"'\\]*)\1`,
    'g',
  );
  return [...text.matchAll(flag)].flatMap((match) => {
    const [all, quote = '', value = ''] = match;
    const commented = /^\s*[#;]/.test(text.slice(text.lastIndexOf('\n', match.index) + 1, match.index));
    const end = match.index + all.length;
    const to = end - quote.length;
    return commented || value.includes('$') ? [] : [{ start: match.index, from: to - value.length, to, end }];
  });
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

/** Adds a flag after the last `anchor` flag, laid out like it. */
export function addFlag(text: string, anchor: string, name: string, value: string): string {
  const found = find(text, anchor).at(-1);
  if (!found) return text;
  const before = text.slice(0, found.start);
  const [, gap = ' ', quote = ''] = /(\r?\n[ \t]*- +|[ \t]*\\\r?\n[ \t]*)(["']?)$/.exec(before.slice(-200)) ?? [];
  const end = found.end + quote.length;
  return `${text.slice(0, end)}${gap}${quote}--${name}=${value}${quote}${text.slice(end)}`;
}
