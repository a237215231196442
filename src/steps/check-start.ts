import { QuorateError } from '../model/errors.js';
import type { StepKind } from './step.js';
import { objectionsToTurn, whyNoStart } from './support/turn.js';

/** Shows that a member would start again, before a rolling job has touched any host. */
export const checkStart: StepKind<{ host: string; boot: boolean }> = {
  kind: 'check-start',
  sign: '~',
  staging: () => true,
  objections: objectionsToTurn,
  describe: ({ boot }) => `check that etcd would start again${boot ? ' after a reboot' : ''}`,
  simulate() {},

  async run({ host, boot }, live) {
    const problem = await whyNoStart(host, live, { boot });
    if (!problem) return;
    throw new QuorateError(
      `${host}: etcd would not start again${boot ? ' after a reboot' : ''}: ${problem}`,
      `No host was touched. Mend the cause on ${host} before anything restarts etcd there, then run again.`,
    );
  },
};
