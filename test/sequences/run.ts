// node --import=tsx test/sequences/run.ts --seed S --count N [--only K] [--product DIR] [--brief]

import { parseArgs } from 'node:util';
import { loadProduct } from './product.js';
import { playSequence, shrink } from './sequence.js';
import { wholeSequence } from './whole.js';

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    count: { type: 'string', default: '1000' },
    // Plays that one sequence, and tells its story whether or not it fails.
    only: { type: 'string' },
    // Another checkout, with its packages installed.
    product: { type: 'string' },
    // Names the failures, and leaves out their stories.
    brief: { type: 'boolean' },
  },
});

function wholeNumber(option: string): number {
  if (/^\d+$/.test(values[option])) return Number(values[option]);
  console.error(`--${option} takes a whole number, not "${values[option]}"`);
  process.exit(2);
}

const seed = wholeNumber('seed');
const numbers = values.only ? [wholeNumber('only')] : Array.from({ length: wholeNumber('count') }, (_, i) => i);
const sequenceOf = (number: number) => wholeSequence(seed, number);
const product = await loadProduct(values.product);
const counts: Record<string, Record<string, number>> = {};
const failures = new Map<string, number[]>();

const began = performance.now();
for (const number of numbers) {
  const { failure, story } = playSequence(product, sequenceOf(number), counts);
  if (failure) failures.set(failure.kind, [...(failures.get(failure.kind) ?? []), number]);
  else if (values.only) console.log(story.lines.join('\n'));
}
const [elapsed, inProduct] = [performance.now() - began, product.spent];

const commonestFirst = [...failures].sort(([, a], [, b]) => b.length - a.length);
for (const [kind, [first]] of values.brief ? [] : commonestFirst) {
  const { failure, story } = playSequence(product, shrink(product, sequenceOf(first), kind));
  const replay = `--seed ${seed} --only ${first}${values.product ? ` --product ${values.product}` : ''}`;
  console.log(`\n=== ${kind}\nnode --import=tsx test/sequences/run.ts ${replay}\n`);
  console.log(`${story.lines.join('\n')}\nFAILED: ${failure.message}`);
}
for (const heading of values.only ? [] : Object.keys(counts).sort()) {
  const items = Object.entries(counts[heading]).sort(([, a], [, b]) => b - a);
  console.log(`\n${heading}: ${items.map(([name, count]) => `${name} ${count}`).join(', ')}`);
}
console.log();
for (const [kind, failed] of commonestFirst) {
  console.log(`${String(failed.length).padStart(5)}  ${kind}  (${failed.slice(0, 4).join(', ')})`);
}
const each = (ms: number) => `${(ms / numbers.length).toFixed(1)} ms`;
const failed = [...failures.values()].flat().length;
console.log(
  `Seed ${seed}: ${failed} of ${numbers.length} failed. Each took ${each(inProduct)} in quorate and ${each(elapsed - inProduct)} in the referee.`,
);
process.exitCode = failed > 0 ? 1 : 0;
