import type { History } from '../../index.js';
import { count, listed } from '../../model/words.js';
import { colours } from './colours.js';
import { plainData } from './plain.js';
import { findingLines, paragraphs } from './status-text.js';
import { wrap } from './wrap.js';

type Run = History['runs'][number];

/** The latest run comes last, where a terminal shows it. */
export function historyText(raw: History, { verbose }: { verbose: boolean }): string {
  const { runs, findings } = plainData(raw);
  const none = ['No apply is recorded on these hosts.'];
  return paragraphs(...(runs.length > 0 ? runs.map((run) => runLines(run, verbose)) : [none]), findingLines(findings));
}

function runLines(run: Run, verbose: boolean): string[] {
  const { started, operator, playbook, phases, hosts, risks, variables, recordedOn, log } = run;
  const named = (label: string, items: string[]): string[] => (items.length > 0 ? [`${label}: ${listed(items)}`] : []);
  const more = [
    ...named('Variables given', variables),
    ...named('Recorded on', recordedOn),
    ...named("Log on the operator's machine", log ? [log] : []),
  ];
  const details = [
    ending(run),
    ...(phases.length > 0 ? [`Plan: ${phases.join('; ')}`] : []),
    ...named('Hosts', hosts),
    ...named('Risks accepted', risks),
    ...(verbose ? more : []),
  ];
  const time = `${started.slice(0, 10)} ${started.slice(11, 19)} UTC`;
  return [
    ...wrap(`${operator} applied ${playbook}`, `${time}  `).map((line) => colours.bold(line)),
    ...details.flatMap((detail) => wrap(detail, '  ')),
  ];
}

function ending({ outcome, started, ended, steps, stepsDone = 0, failedStep }: Run): string {
  if (outcome === 'started' || !ended)
    return `${colours.yellow('No end is recorded')}: it is still running, or was killed or cut off`;
  const took = `${((Date.parse(ended) - Date.parse(started)) / 1000).toFixed(1)} s`;
  const reached = `${stepsDone} of ${count(steps, 'step')} in ${took}`;
  if (outcome === 'succeeded') return `${colours.green('Succeeded')}: ${count(steps, 'step')} in ${took}`;
  if (outcome === 'interrupted') return `${colours.yellow('Interrupted')} after ${reached}`;
  if (!failedStep) return `${colours.red('Failed')} after ${reached}`;
  const { number, kind, host } = failedStep;
  return `${colours.red('Failed')} at step ${number} of ${steps} (${kind}${host ? ` on ${host}` : ''}), after ${took}`;
}
