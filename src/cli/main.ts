#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf, QuorateError, Refusal } from '../model/errors.js';
import { EXIT } from './exit.js';
import { buildProgram } from './program.js';
import { plain } from './render/plain.js';

/** The one place where an error becomes a message and an exit code. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.error;
  const known = error instanceof QuorateError;
  const fix = known
    ? error.fix
    : 'This is a fault in quorate. Run `quorate status` to see the cluster, and report it with the output of -vvv.';
  const trace = !known && error instanceof Error && process.argv.includes('-vvv') ? `${error.stack}\n` : '';
  process.stderr.write(
    plain(`${error instanceof Refusal ? 'Refused' : 'Error'}: ${messageOf(error)}\n  → ${fix}\n${trace}`),
  );
  return error instanceof Refusal ? EXIT.refused : EXIT.error;
}

// A reader such as `head` may leave early, which is no reason to stop an apply halfway.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.on('uncaughtException', (error) => process.exit(report(error)));

let code: number = EXIT.done;
try {
  await buildProgram((result) => {
    code = result;
  }).parseAsync();
} catch (error) {
  code = report(error);
}
// A connection attempt to a dead host may still be pending, so the exit does not wait for the event loop.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
);
process.exit(code);
