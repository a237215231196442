import { withDeclarations } from './declarations.js';
import { generate, type Sequence } from './generate.js';
import { withReleases } from './generate-releases.js';
import { withPlainHttp } from './plain-http.js';
import { withRollingJobs } from './rolling.js';

/** The sequence of that seed and number, with every kind of move that chance gives it. */
export function wholeSequence(seed: number, number: number): Sequence {
  return [withDeclarations, withRollingJobs, withReleases, withPlainHttp].reduce(
    (sequence, add) => add(sequence, seed, number),
    generate(seed, number),
  );
}
