import { consistencyText } from '../../discovery/hashes.js';
import type { Applied } from '../../executor/apply.js';
import { count, unique } from '../../model/words.js';
import { colours } from './colours.js';
import { columns } from './columns.js';
import { plain } from './plain.js';
import { headlines, paragraphs } from './status-text.js';

export function recap({ plan: { steps }, done, ms, status, committed, consistency, log }: Applied): string {
  const notes = [
    ...(status ? headlines(status) : []),
    committed ? 'The cluster has committed a write' : undefined,
    consistency && plain(consistencyText(consistency)),
    log && `Log: ${log}`,
  ];
  const rows = unique(steps.map((step) => step.host)).map((host) => {
    const [planned, ran] = [steps, done].map((list) => list.filter((step) => step.host === host).length);
    const left = (planned ?? 0) - (ran ?? 0);
    return [`  ${plain(host ?? 'cluster')}`, `done=${ran}`, left > 0 ? colours.red(`left=${left}`) : 'left=0'];
  });
  const title = colours.bold(`Recap: ${done.length} of ${count(steps.length, 'step')} in ${(ms / 1000).toFixed(1)} s`);
  return `\n${paragraphs([title, ...columns(rows)], unique(notes))}`;
}
