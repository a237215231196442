// npm run chaos -- [--story NAME]... [--trouble every-step|blows|BLOW]... [--seed N] [--verbose]
// npm run chaos -- --story wander [--moves N] [--seed N] [--verbose]
import { parseArgs } from 'node:util';
import { withLab } from '../lab/index.js';
import { BLOWS } from './blows.js';
import { STORIES } from './stories.js';
import { seeded, Trial } from './trial.js';
import { Walk } from './wander/walk.js';

const TROUBLES: Record<string, string[]> = {
  'every-step': [],
  blows: [...Object.keys(BLOWS), 'sigkill', 'sigkill'],
  ...Object.fromEntries(Object.keys(BLOWS).map((name) => [name, [name, name, name]])),
};
/** Where a job ends before all its blows are dealt, the rest get a new lab. */
const LABS = 5;

const { values } = parseArgs({
  options: {
    story: { type: 'string', multiple: true, default: [...Object.keys(STORIES), 'wander'] },
    trouble: { type: 'string', multiple: true, default: ['every-step', 'blows'] },
    seed: { type: 'string', default: '1' },
    moves: { type: 'string', default: '40' },
    verbose: { type: 'boolean' },
  },
});
for (const [given, known] of [
  [values.story, { ...STORIES, wander: true }],
  [values.trouble, TROUBLES],
] as const) {
  if (given.every((name) => name in known)) continue;
  console.error(`Choose among ${Object.keys(known).join(', ')}`);
  process.exit(1);
}
if (!/^[1-9]\d*$/.test(values.moves)) {
  console.error('--moves takes a whole number above 0');
  process.exit(1);
}

const table: Record<string, Record<string, number>> = {};
const totals = { passed: 0, failed: 0 };

async function tryOut(story: string, trouble: string) {
  const random = seeded(`${values.seed} ${story} ${trouble}`);
  let todo = (TROUBLES[trouble] ?? [])
    .map((name) => ({ name, place: random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ name }) => name);
  const row = table[story] ?? {};
  table[story] = row;
  for (let labs = 0; labs === 0 || (todo.length > 0 && labs < LABS); labs++) {
    const { counts, steps, acknowledged, transcript } = await withLab((lab) =>
      Trial.play(lab, story, async (trial) => {
        if (trouble === 'every-step') await trial.stopAfterEveryStep();
        else todo = await trial.strike(todo, random);
      }),
    );
    row.steps = steps;
    for (const [name, n] of Object.entries({ ...counts, labs: 1, acknowledged })) row[name] = (row[name] ?? 0) + n;
    if (values.verbose) console.log(transcript.join('\n'));
  }
  if (todo.length > 0) throw new Error(`The job always ended before ${todo.join(', ')}`);
}

/** `flags` are those that repeat it. */
async function attempt(title: string, flags: string, work: () => Promise<void>) {
  const began = Date.now();
  const error = await work().catch((thrown: Error) => thrown);
  console.log(`${error ? 'FAILED' : 'ok'} ${title} (${Math.round((Date.now() - began) / 1000)} s)`);
  if (error) console.log(`${error.message}\nAgain: npm run chaos -- ${flags} --seed ${values.seed}`);
  totals[error ? 'failed' : 'passed']++;
}

for (const trouble of values.trouble) {
  for (const story of values.story.filter((name) => name in STORIES)) {
    await attempt(`${story} ${trouble}`, `--story ${story} --trouble ${trouble}`, () => tryOut(story, trouble));
  }
}
// It brings its own trouble.
if (values.story.includes('wander')) {
  const walk = { seed: values.seed, moves: Number(values.moves), verbose: values.verbose };
  await attempt('wander', `--story wander --moves ${walk.moves}`, () => withLab((lab) => Walk.take(lab, walk)));
}
if (Object.keys(table).length > 0) console.table(table);
console.log(`${totals.passed} passed, ${totals.failed} failed, seed ${values.seed}`);
process.exit(totals.failed > 0 ? 1 : 0);
