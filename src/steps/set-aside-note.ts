import { hostFacts } from '../model/facts/facts.js';
import { isIntent } from '../model/facts/intent.js';
import { stamp } from '../model/words.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

/** For an intent, or a note of an owed restart, that cannot be read. Its text stays on the host for the operator. */
export const setAsideNote: StepKind<{ host: string; path: string }> = {
  kind: 'set-aside-note',
  sign: '-',
  describe: ({ path }) => `rename ${path} aside`,

  simulate({ host, path }, facts) {
    const machine = hostFacts(facts, host);
    machine.intents = machine.intents.filter((note) => isIntent(note) || note.path !== path);
  },

  async run({ host, path }, { fleet }) {
    const aside = `${path}.quorate-${stamp(new Date())}`;
    await must(await fleet.shell(host), `rename ${path}`, sh`mv -T -- ${path} ${aside}`);
  },
};
