import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { QuorateError } from '../model/errors.js';

let asking: Promise<unknown> = Promise.resolve();

/** Like `promptSecret`, once every earlier question has its answer. Hosts are logged in to at the same time. */
export function promptInTurn(question: string): Promise<string> {
  const answer = asking.then(() => promptSecret(question));
  asking = answer.catch(() => {});
  return answer;
}

/** Asks on standard error and reads one line from standard input, without echo. */
export function promptSecret(question: string): Promise<string> {
  const silent = new Writable({ write: (_chunk, _encoding, next) => next() });
  const lines = createInterface({ input: process.stdin, output: silent, terminal: process.stdin.isTTY === true });
  process.stderr.write(question);
  return new Promise((resolve, reject) => {
    lines.once('line', (line) => {
      resolve(line);
      lines.close();
    });
    lines.once('close', () => {
      process.stderr.write('\n');
      reject(new QuorateError(`No answer was given to "${question.trim()}"`, 'Run again in a terminal, and answer.'));
    });
  });
}
