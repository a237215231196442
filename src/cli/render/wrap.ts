import { width } from './columns.js';

const DEFAULT_COLUMNS = 80;
const FEWEST_COLUMNS = 40;

/** `COLUMNS` if that is set, else the terminal's width, else 80. */
export function pageWidth(): number {
  return Math.max(FEWEST_COLUMNS, Number(process.env.COLUMNS) || process.stdout.columns || DEFAULT_COLUMNS);
}

const QUORATE_COMMAND = /quorate (?:apply|plan)(?: [a-z][\w-]*)?(?: (?:-e|--allow) \S+)*/;
/** What a line is not broken within, where it can be helped: a word, a command of quorate's, or text in backquotes. */
const UNIT = new RegExp(`(?:${QUORATE_COMMAND.source}|\`[^\`]*\`|\\S)+`, 'g');
const SHELL_WORD = /(?:'[^']*'|"[^"]*"|\S)+/g;
/** Advice ends in a command where a colon is followed by a program and its arguments, with no full stop. */
const ENDS_IN_COMMAND = /^(.*?:) ([a-z][\w./-]* (?:[^:]|:\S)*[^.:])$/;
const CONTINUATION = ' \\';

/** Pieces as lines of at most `room` columns. A piece that is longer stays whole, so that a path can be copied. */
export function fill(pieces: string[], room: number, separator = ' '): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const last = lines.at(-1);
    if (last !== undefined && width(last + separator + piece) <= room) lines[lines.length - 1] += separator + piece;
    else lines.push(piece);
  }
  return lines;
}

/**
 * `text` after `lead`, broken to fit. Its further lines begin with `hang`, so that only quorate's own lines begin at the
 * margin, whatever a host has put in a name.
 */
export function wrap(text: string, lead = '', hang = '    ', columns = pageWidth()): string[] {
  return text.split('\n').flatMap((line, i) => {
    const first = i === 0 ? lead : hang;
    const words = i === 0 ? line : line.trimStart();
    if (width(first + words) <= columns) return [first + words];
    const fits = (unit: string, n: number): boolean => width((n === 0 ? first : hang) + unit) <= columns;
    const units = (words.match(UNIT) ?? []).flatMap((unit, n) => (fits(unit, n) ? [unit] : unit.split(' ')));
    const lines = [first + (units.shift() ?? '')];
    for (const unit of units) {
      if (width(`${lines.at(-1)} ${unit}`) <= columns) lines[lines.length - 1] += ` ${unit}`;
      else lines.push(hang + unit);
    }
    return lines;
  });
}

/** What to do about a finding, after an arrow. A command at its end can be pasted, even if it takes several lines. */
export function wrapFix(fix: string, columns = pageWidth()): string[] {
  const hang = '    ';
  return fix.split('\n').flatMap((each, i) => {
    const [lead, line] = [i === 0 ? '  → ' : hang, each.trimStart()];
    const [, prose, command] = width(lead + line) > columns ? (ENDS_IN_COMMAND.exec(line) ?? []) : [];
    if (prose === undefined || command === undefined) return wrap(line, lead, hang, columns);
    const room = columns - hang.length;
    const parts =
      width(command) <= room ? [command] : fill(command.match(SHELL_WORD) ?? [], room - CONTINUATION.length);
    const pasteable = parts.map((part, n) => hang + part + (n < parts.length - 1 ? CONTINUATION : ''));
    return [...wrap(prose, lead, hang, columns), ...pasteable];
  });
}
