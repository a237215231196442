import { EventEmitter } from 'node:events';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { QuorateError } from '../model/errors.js';

/** A live display holds back whatever else is written, so it listens here, and shows an open question itself. */
export const questions = new EventEmitter<{ open: [text: string]; closed: [] }>().setMaxListeners(0);

/** Shows something that waits for the operator. Gives the function to call once it no longer does. */
export function announce(text: string): () => void {
  if (!questions.emit('open', text)) process.stderr.write(text);
  return () => void questions.emit('closed');
}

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
  lines.once('close', announce(question));
  // While it reads, the terminal sends no signal for Ctrl-C.
  lines.once('SIGINT', () => {
    lines.close();
    process.kill(process.pid, 'SIGINT');
  });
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
