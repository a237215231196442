// `status` and `doctor` for the clusters that --cluster names.

import type { OfCluster } from '../index.js';
import { sh } from '../remote/quote.js';
import { EXIT } from './exit.js';
import { colours } from './render/colours.js';
import { json, plain } from './render/plain.js';

/** How one command tells of one cluster. */
export interface Summary<T> {
  command: string;
  needsAttention(result: T): boolean;
  line(result: T): string;
  data(result: T): object;
}

const STATES = { ok: colours.green, attention: colours.yellow, error: colours.red };

/** Prints each cluster's line as soon as it is known, so that a dead one holds back no other. */
export async function printLines<T>(
  groups: string[],
  runs: Promise<OfCluster<T>>[],
  summary: Summary<T>,
): Promise<void> {
  const width = Math.max(...groups.map((group) => plain(group).length));
  const print = (each: OfCluster<T>): OfCluster<T> => {
    const state = stateOf(each, summary);
    const text = 'error' in each ? `${each.error.message} → ${each.error.fix}` : summary.line(each.result);
    const cells = [plain(each.cluster).padEnd(width), STATES[state](state.padEnd('attention'.length)), plain(text)];
    process.stdout.write(`${cells.join('  ').replace(/\s*\n\s*/g, ' ')}\n`);
    return each;
  };
  const all = await Promise.all(runs.map((run) => run.then(print)));
  const first = all.find((each) => stateOf(each, summary) === 'attention');
  if (first)
    process.stderr.write(
      plain(`\nFor the findings, name one cluster: ${sh`quorate ${summary.command} --cluster ${first.cluster}`}\n`),
    );
}

export function clustersJson<T>(all: OfCluster<T>[], summary: Summary<T>): string {
  const clusters = all.map((each) =>
    'error' in each ? each : { cluster: each.cluster, ...summary.data(each.result) },
  );
  return json({ clusters });
}

/** The highest of the codes that the clusters would each exit with. */
export function worstExit<T>(all: OfCluster<T>[], summary: Summary<T>): number {
  const codes = { ok: EXIT.done, error: EXIT.error, attention: EXIT.attention };
  return Math.max(...all.map((each) => codes[stateOf(each, summary)]));
}

function stateOf<T>(each: OfCluster<T>, summary: Summary<T>): keyof typeof STATES {
  if ('error' in each) return 'error';
  return summary.needsAttention(each.result) ? 'attention' : 'ok';
}
