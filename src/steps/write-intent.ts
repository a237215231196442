import { hostFacts } from '../model/facts/facts.js';
import { type Intent, intentName, MAKE_STATE_DIR, STATE_DIR } from '../model/facts/intent.js';
import { listed } from '../model/words.js';
import { must } from '../remote/commands.js';
import { writeFiles } from '../remote/files.js';
import type { StepKind } from './step.js';

export interface IntentParams {
  host: string | null;
  hosts: string[];
  intent: Intent;
}

export function intentPath(intent: Intent): string {
  return `${STATE_DIR}/intents/${intentName(intent)}.json`;
}

export function describeIntent({ host, hosts, intent }: IntentParams): string {
  const of = 'host' in intent && intent.host !== host ? ` of ${intent.host}` : '';
  return `the intent "${intent.kind}"${of}${host ? '' : ` on ${listed(hosts)}`}`;
}

export const writeIntent: StepKind<IntentParams> = {
  kind: 'write-intent',
  sign: '+',
  needsSnapshot: ({ intent }) => intent.kind === 'ca-change',
  describe: (params) => `record ${describeIntent(params)}`,

  simulate({ hosts, intent }, facts) {
    for (const site of hosts.map((host) => hostFacts(facts, host))) {
      site.intents = [...site.intents.filter((each) => intentName(each) !== intentName(intent)), intent];
    }
  },

  async run({ hosts, intent }, { fleet }) {
    const data = `${JSON.stringify({ formatVersion: 1, ...intent })}\n`;
    const write = async (host: string): Promise<void> => {
      const shell = await fleet.shell(host);
      await must(shell, `make ${STATE_DIR}`, MAKE_STATE_DIR);
      await writeFiles(shell, [{ path: intentPath(intent), data }], { backup: false });
    };
    await Promise.all(hosts.map(write));
  },
};
