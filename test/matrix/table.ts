import { JOB_NAMES } from './jobs.js';
import type { Row } from './row.js';
import type { Setup } from './setup.js';

const NOT_RUN = '–';
const HEADER = ['Layout', 'etcd', ...JOB_NAMES.map((job) => `\`${job}\``), 'Seconds'];

/** The cells of a table, a list for each line. */
export type Lines = string[][];

function markdown(header: string[], lines: Lines): string {
  const widths = header.map((title, column) => Math.max(title.length, ...lines.map((line) => line[column].length)));
  const render = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return [header, widths.map((width) => '-'.repeat(width)), ...lines].map(render).join('\n');
}

export function lineOf(name: string, { version, outcomes }: Row): string[] {
  const results = JOB_NAMES.map((job) => outcomes.find((outcome) => outcome.job === job)?.result ?? NOT_RUN);
  const seconds = outcomes.reduce((sum, outcome) => sum + outcome.seconds, 0);
  return [`\`${name}\``, version ?? NOT_RUN, ...results, results.includes(NOT_RUN) ? NOT_RUN : seconds.toFixed(0)];
}

export function resultsTable(lines: Lines): string {
  const cells = lines.flatMap((line) => line.slice(2, -1));
  const count = (result: string) => cells.filter((cell) => cell === result).length;
  const totals = `${count('pass')} passed, ${count('refused')} refused, ${count('FAILED')} failed`;
  return `${markdown(HEADER, lines)}\n\nCells: ${totals}, ${count(NOT_RUN)} not run.`;
}

function layoutsTable(setups: Record<string, Setup>): string {
  const lines = Object.entries(setups).map(([name, { source }]) => [`\`${name}\``, source]);
  return markdown(['Layout', 'Whose it is'], lines);
}

function refusalsTable(setups: Record<string, Setup>): string {
  const lines = Object.entries(setups).flatMap(([name, { refusal }]) => {
    if (!refusal) return [];
    const jobs = Object.keys(refusal.says).map((job) => `\`${job}\``);
    return [[`\`${name}\``, jobs.length === JOB_NAMES.length ? 'all' : jobs.join(', '), refusal.because]];
  });
  return markdown(['Layout', 'Jobs', 'Reason'], lines);
}

const section = (name: string) => new RegExp(`(?<=<!-- ${name} -->\\n)[^]*?(?=<!-- end -->)`);

/** The page with its three tables written anew. A cell that `fresh` has not run keeps its result. */
export function published(page: string, setups: Record<string, Setup>, fresh: Lines): string {
  const old = (
    section('results')
      .exec(page)?.[0]
      .match(/^\|.*\|$/gm) ?? []
  ).map((line) =>
    line
      .slice(1, -1)
      .split('|')
      .map((cell) => cell.trim()),
  );
  const lines = Object.keys(setups).map((name) => {
    const blank = lineOf(name, { outcomes: [] });
    const [now, was] = [fresh, old].map((some) => some.find(([first]) => first === blank[0]) ?? blank);
    return now.map((cell, column) => (cell === NOT_RUN ? was[column] : cell));
  });
  const tables = { results: resultsTable(lines), refusals: refusalsTable(setups), layouts: layoutsTable(setups) };
  return Object.entries(tables).reduce((text, [name, table]) => {
    if (!section(name).test(text)) throw new Error(`The page has no <!-- ${name} --> with an <!-- end --> after it`);
    return text.replace(section(name), () => `\n${table}\n\n`);
  }, page);
}
