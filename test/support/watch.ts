import type { Lab } from '../lab/index.js';

export interface Step {
  number: number;
  total: number;
  host: string;
  summary: string;
}

/** An apply that is followed by the progress lines on its standard error, as an operator would follow it. */
export function watch(lab: Lab, inventory: string, args: string[] = []) {
  const running = lab.spawnQuorate(['apply', ...args, '-i', inventory, '--yes']);
  const begun = (): Step[] =>
    [...running.output().matchAll(/^\[(\d+)\/(\d+)\] (\S+): (.*)\n/gm)].map(([, number, total, host, summary]) => {
      return { number: Number(number), total: Number(total), host: `${host}`, summary: `${summary}` };
    });
  const ended = () => [...running.output().matchAll(/^\[(\d+)\/\d+\] +done/gm)].map(([, number]) => Number(number));

  /** As soon as `probe` finds something, or with nothing if the run ends first. */
  const when = <T>(probe: () => T) =>
    new Promise<T | undefined>((resolve) => {
      const look = () => {
        const found = probe();
        if (found) resolve(found);
      };
      running.child.stderr.on('data', look);
      void running.done.then(() => resolve(undefined));
      look();
    });

  const at = (wanted: RegExp | ((step: Step) => boolean)) =>
    when(() =>
      begun().find((step) => (wanted instanceof RegExp ? wanted.test(`${step.host}: ${step.summary}`) : wanted(step))),
    );
  return { ...running, begun, ended, when, at };
}

export type Watched = ReturnType<typeof watch>;
