import type { Task } from '../../executor/execute.js';
import { allEnded } from '../../executor/execute.js';
import { questions } from '../../remote/prompt.js';
import { plain } from './plain.js';

const NOTE_MS = 2000;

/** How running steps are shown on standard error: live on a terminal, and otherwise as plain lines. */
export async function showProgress(total: number): Promise<(tasks: Task[]) => Promise<void>> {
  const title = ({ number, step }: Task): string =>
    plain(`[${number}/${total}] ${step.host ?? 'cluster'}: ${step.summary}`);
  process.stderr.write('\n');
  // With standard output in a pipe, listr2 would fall back to printing there.
  const live =
    process.stderr.isTTY && process.stdout.isTTY && process.stdout.columns > 0 && process.env.TERM !== 'dumb';
  if (!live) return (tasks) => allEnded(tasks.map((task) => asLines(task, title(task), total)));

  const { Listr, ListrLogger, ProcessOutput, PRESET_TIMER } = await import('listr2');
  return async (tasks) => {
    const runs: Promise<void>[] = [];
    const logger = new ListrLogger({ useIcons: false });
    // listr2 draws on standard output, which is for results.
    Object.assign(logger, { process: new ProcessOutput(process.stderr, process.stderr) });
    const list = new Listr(
      tasks.map((task) => ({
        title: title(task),
        task: (_: unknown, line: { output: string }) => {
          const run = withQuestions(task, (text) => {
            line.output = plain(text);
          });
          runs.push(run);
          return run;
        },
      })),
      {
        concurrent: true,
        exitOnError: false,
        registerSignalListeners: false,
        rendererOptions: { logger, timer: PRESET_TIMER, showErrorMessage: false },
      },
    );
    await list.run();
    await allEnded(runs);
  };
}

/** A login may ask something in the middle of a step, as after a reboot. The question then stands in for the progress. */
function withQuestions(task: Task, show: (text: string) => void): Promise<void> {
  let asking = false;
  const open = (question: string): void => {
    asking = true;
    show(question);
  };
  const closed = (): void => {
    asking = false;
  };
  questions.on('open', open).on('closed', closed);
  return task.work((text) => asking || show(text)).finally(() => questions.off('open', open).off('closed', closed));
}

async function asLines(task: Task, title: string, total: number): Promise<void> {
  const began = performance.now();
  const say = (text: string): void => void process.stderr.write(`[${task.number}/${total}]   ${plain(text)}\n`);
  let noted = began - NOTE_MS / 2;
  let last = '';
  process.stderr.write(`${title}\n`);
  await task.work((text) => {
    if (text === last || performance.now() - noted < NOTE_MS) return;
    [last, noted] = [text, performance.now()];
    say(text);
  });
  say(`done in ${((performance.now() - began) / 1000).toFixed(1)} s`);
}
