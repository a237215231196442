import { readFile } from 'node:fs/promises';
import { QuorateError } from '../model/errors.js';
import { BOOT_ID, BOOT_ID_PATH } from '../platforms/boot.js';
import { must } from '../remote/commands.js';
import type { Live, StepKind } from './step.js';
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
    if (boot) await expectAnotherMachine(host, live);
    const problem = await whyNoStart(host, live, { boot });
    if (!problem) return;
    throw new QuorateError(
      `${host}: etcd would not start again${boot ? ' after a reboot' : ''}: ${problem}`,
      `No host was touched. Mend the cause on ${host} before anything restarts etcd there, then run again.`,
    );
  },
};

/** A run that rebooted its own machine would die before it had noted that host as done, and so would every later run. */
async function expectAnotherMachine(host: string, { fleet }: Live): Promise<void> {
  // Only Linux has this file, and every host runs Linux.
  const own = await readFile(BOOT_ID_PATH, 'utf8').catch(() => undefined);
  const theirs = await must(await fleet.shell(host), 'read its boot ID', BOOT_ID);
  if (own?.trim() !== theirs.trim()) return;
  throw new QuorateError(
    `${host} is the machine that quorate runs on, so its reboot would end the run`,
    `No host was touched. Run quorate on another machine, or leave this one out: --limit '!${host}'`,
  );
}
