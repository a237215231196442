import { hostFacts } from '../model/facts/facts.js';
import { discardScript } from '../platforms/rehearsal/script.js';
import { must } from '../remote/commands.js';
import { LONG_MS } from '../remote/deadline.js';
import type { StepKind } from './step.js';
import { pathsLeftOn } from './support/rehearse.js';

/** Deletes the copies and the empty data of a rehearsal that could not clear up after itself. */
export const discardRehearsal: StepKind<{ host: string }> = {
  kind: 'discard-rehearsal',
  sign: '-',
  describe: () => 'delete what a rehearsal has left',
  simulate() {},

  async run({ host }, { before, fleet }) {
    const script = discardScript(pathsLeftOn(hostFacts(before.facts, host)));
    await must(await fleet.shell(host), 'delete what a rehearsal has left', script, { timeoutMs: LONG_MS });
  },
};
