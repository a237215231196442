// npm run matrix -- [--layout NAME,...] [--job NAME,...] [--parallel N] [--publish] [--verbose]
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { labUnavailable } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';
import { JOB_NAMES } from './jobs.js';
import { type Outcome, playRow, type Row } from './row.js';
import { SETUPS } from './setups.js';
import { lineOf, published, resultsTable } from './table.js';

const PAGE = join(PROJECT, 'docs/matrix.md');

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function readFlags() {
  try {
    return parseArgs({
      options: {
        layout: { type: 'string', multiple: true },
        job: { type: 'string', multiple: true },
        parallel: { type: 'string', default: '2' },
        publish: { type: 'boolean' },
        verbose: { type: 'boolean' },
      },
    }).values;
  } catch (error) {
    fail(`${(error as Error).message}. The flags are --layout, --job, --parallel, --publish and --verbose.`);
  }
}

/** Those of `known` that a flag names, in their own order; all of them without the flag. */
function chosen<Name extends string>(flag: string, given: string[] | undefined, known: Name[]): Name[] {
  const names = given?.flatMap((list) => list.split(',')) ?? known;
  const unknown = names.find((name) => !known.includes(name as Name));
  if (unknown !== undefined) fail(`--${flag} has no "${unknown}". Choose among ${known.join(', ')}.`);
  return known.filter((name) => names.includes(name));
}

const flags = readFlags();
const layouts = chosen('layout', flags.layout, Object.keys(SETUPS));
const jobs = chosen('job', flags.job, JOB_NAMES);
if (!/^[1-9]\d?$/.test(flags.parallel)) fail('--parallel takes a whole number from 1 to 99.');
const unavailable = labUnavailable();
if (unavailable) fail(unavailable);

function report(layout: string, { job, result, seconds, transcript, error, history }: Outcome): void {
  console.error(`${result} ${layout} ${job} (${seconds.toFixed(0)} s)`);
  if (flags.verbose) console.error(transcript);
  if (error) console.error(`${error}\nAgain: npm run matrix -- --layout ${layout} --job ${history}\n`);
}

const rows = new Map<string, Row>();
const queue = [...layouts];
async function work(): Promise<void> {
  for (let name = queue.shift(); name; name = queue.shift()) {
    const row = await playRow(SETUPS[name], jobs, report.bind(undefined, name));
    rows.set(name, row);
    // Row by row, so that a run that is cut short keeps what it has finished.
    if (flags.publish) writeFileSync(PAGE, published(readFileSync(PAGE, 'utf8'), SETUPS, [lineOf(name, row)]));
  }
}
await Promise.all(Array.from({ length: Number(flags.parallel) }, work));

console.log(resultsTable(layouts.map((name) => lineOf(name, rows.get(name) as Row))));
console.error(`It took ${process.uptime().toFixed(0)} s.`);
const failed = [...rows.values()].some((row) => row.outcomes.some(({ result }) => result === 'FAILED'));
process.exitCode = failed ? 1 : 0;
