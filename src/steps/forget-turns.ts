import { hostFacts } from '../model/facts/facts.js';
import { ROLLED_PATH } from '../model/facts/rolled.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

/** Ends a rolling job, so that the same command starts from the first host the next time. */
export const forgetTurns: StepKind<{ host: null; hosts: string[] }> = {
  kind: 'forget-turns',
  sign: '-',
  describe: () => 'delete the notes of which hosts are done',

  simulate({ hosts }, facts) {
    for (const host of hosts) delete hostFacts(facts, host).rolled;
  },

  async run({ hosts }, { fleet }) {
    await Promise.all(
      hosts.map(async (host) => must(await fleet.shell(host), 'delete a note', sh`rm -f ${ROLLED_PATH}`)),
    );
  },
};
