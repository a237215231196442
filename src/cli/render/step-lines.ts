import type { Plan, PlannedStep } from '../../model/plan.js';
import { colours } from './colours.js';
import { width } from './columns.js';
import { phasesOf } from './phases.js';
import { pageWidth, wrap } from './wrap.js';

export interface Detail {
  reasons: boolean;
  diffs: boolean;
}

const SIGN_COLOURS = { '+': colours.green, '-': colours.red, '~': colours.yellow };
const VOTERS_HEADER = 'voters up / needed';
/** The room at the right for "2 / 2", with the gap before it. */
const VOTERS_ROOM = 7;
/** With less room than this beside the host names, each summary goes under its host. */
const LEAST_SUMMARY_ROOM = 36;
/** The voters stay within sight of their steps on a wide page. */
const VOTERS_EDGE = 80;

/** The numbered steps, under the headings of their phases. */
export function stepLines({ steps, playbook }: Plan, detail: Detail): string[] {
  if (steps.length === 0) return [];
  const digits = String(steps.length).length;
  const indent = ' '.repeat(digits + 6);
  const hostWidth = Math.max(...steps.map((step) => width(hostOf(step))));
  const summaryIndent = indent + ' '.repeat(hostWidth + 2);
  const beside = pageWidth() - summaryIndent.length - VOTERS_ROOM >= LEAST_SUMMARY_ROOM;

  const linesOf = (step: PlannedStep, number: number): string[] => {
    const { sign, summary, voters } = step;
    const lead = `  ${String(number).padStart(digits)}  ${SIGN_COLOURS[sign](sign)} `;
    const text = summary.replace(/\s*\n\s*/g, ' ');
    const room = pageWidth() - (voters ? VOTERS_ROOM : 0);
    const lines = beside
      ? wrap(text, lead + hostOf(step).padEnd(hostWidth + 2), `${summaryIndent}  `, room)
      : [lead + hostOf(step), ...wrap(text, `${indent}  `, `${indent}  `, room)];
    const sum = voters && (voters.up < voters.needed ? colours.red : String)(`${voters.up} / ${voters.needed}`);
    return [...(sum ? atRight(lines, sum) : lines), ...details(step, detail, indent)];
  };

  const title = wrap(playbook, 'Plan: ').map((line) => colours.bold(line));
  const body = phasesOf(steps).flatMap(({ title: phase, first, steps: within }) => [
    ...(phase === undefined ? [] : ['', ...wrap(phase, '  ').map((line) => colours.bold(line))]),
    ...within.flatMap((step, i) => linesOf(step, first + i)),
  ]);
  return [...(steps.some((step) => step.voters) ? atRight(title, colours.dim(VOTERS_HEADER)) : title), ...body];
}

function hostOf({ host }: PlannedStep): string {
  return host?.replace(/\s+/g, ' ') ?? 'cluster';
}

/** Puts `text` at the right of the first line, or on a line of its own where a long word leaves no room. */
function atRight([first = '', ...rest]: string[], text: string): string[] {
  const start = Math.min(pageWidth(), VOTERS_EDGE) - width(text);
  const joined = first + ' '.repeat(Math.max(2, start - width(first))) + text;
  return width(joined) <= pageWidth() ? [joined, ...rest] : [first, ...rest, ' '.repeat(start) + text];
}

/** The lines of a diff are never broken, as they show a file byte for byte. */
function details({ reason, diffs }: PlannedStep, detail: Detail, indent: string): string[] {
  const tint = (line: string): string => (SIGN_COLOURS[line[0] as '+'] ?? colours.dim)(line);
  const why = detail.reasons ? wrap(reason, `${indent}why: `, `${indent}     `) : [];
  const patches = detail.diffs ? diffs.flatMap(({ patch }) => patch.trimEnd().split('\n')) : [];
  return [...why.map((line) => colours.dim(line)), ...patches.map((line) => indent + tint(line))];
}
