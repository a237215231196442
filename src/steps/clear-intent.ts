import { hostFacts } from '../model/facts/facts.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { describeIntent, filesOfIntent, type IntentParams, withoutIntent } from './write-intent.js';

export const clearIntent: StepKind<IntentParams> = {
  kind: 'clear-intent',
  sign: '-',
  describe: (params) => `clear ${describeIntent(params)}`,

  simulate({ hosts, intent }, facts) {
    for (const machine of hosts.map((host) => hostFacts(facts, host))) {
      machine.intents = withoutIntent(machine, intent);
    }
  },

  async run({ hosts, intent }, { before, fleet }) {
    await Promise.all(
      hosts.map(async (host) =>
        must(
          await fleet.shell(host),
          'clear an intent',
          sh`rm -f ${filesOfIntent(hostFacts(before.facts, host), intent)}`,
        ),
      ),
    );
  },
};
