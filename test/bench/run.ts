// npm run bench [-- NAME... --runs N]: each job by quorate and by a plain script, as the tables of docs/performance.md.
import { parseArgs } from 'node:util';
import { JOBS } from './jobs.js';
import { median, runJob } from './measure.js';
import { PROBES } from './probes.js';

const GAP_SECONDS = 0.25;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '3' } },
});
const names = [...Object.keys(JOBS), ...Object.keys(PROBES)];
if (positionals.some((name) => !names.includes(name))) {
  console.error(`The benchmarks are ${names.join(', ')}.`);
  process.exit(1);
}
const chosen = <T>(all: Record<string, T>) =>
  Object.entries(all).flatMap(([name, each]) => (positionals.length === 0 || positionals.includes(name) ? [each] : []));
const row = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`);
const verdict = (met: boolean) => (met ? 'met' : '**missed**');

row('Job', 'Script', 'quorate', 'Ratio', 'Longest gap: script, quorate', 'Memory', 'Target', '');
for (const job of chosen(JOBS)) {
  const runs = { script: [], quorate: [] };
  // In turns, so that a change in the machine's load falls on both.
  for (let i = 0; i < (job.once ? 1 : Number(values.runs)); i++) {
    for (const by of ['script', 'quorate'] as const) runs[by].push(await runJob(job, by));
  }
  const [script, quorate] = [runs.script, runs.quorate].map((each) => ({
    seconds: median(each.map((run) => run.seconds)),
    gap: Math.max(...each.map((run) => run.gap)),
    megabytes: Math.max(...each.map((run) => run.megabytes)),
  }));
  const met = job.limit && quorate.seconds <= job.limit(script.seconds) && quorate.gap < GAP_SECONDS;
  row(
    job.title,
    ...[script, quorate].map(({ seconds }) => `${seconds.toFixed(1)} s`),
    (quorate.seconds / script.seconds).toFixed(2),
    `${script.gap.toFixed(2)} s, ${quorate.gap.toFixed(2)} s`,
    `${quorate.megabytes.toFixed(0)} MB`,
    job.target,
    job.limit ? verdict(met) : '',
  );
}

console.log();
row('Measurement', 'Result', 'Target', '');
for (const probe of chosen(PROBES)) {
  for (const [what, figure, target, met] of await probe()) row(what, figure, target, verdict(met));
}
