import { QuorateError } from '../model/errors.js';
import type { PatroniAddress } from '../model/facts/patroni.js';
import { clientPlatform } from '../platforms/index.js';
import { poll } from '../remote/poll.js';
import { clientOf } from './edit-client.js';
import type { StepKind } from './step.js';
import { logOf, startTimeoutMs } from './support/await-member.js';
import { askNode } from './support/patroni.js';
import { GO_ON } from './support/turn.js';

/** After a reboot, a Patroni starts PostgreSQL only once it is resumed. The next host may have the only other copy. */
export const awaitPostgres: StepKind<PatroniAddress> = {
  kind: 'await-postgres',
  sign: '~',
  readOnly: true,
  describe: ({ client }) => `wait until ${client} has started PostgreSQL`,

  simulate(params, facts) {
    const client = clientOf(facts, params);
    const { patroni } = client;
    if (patroni?.state) client.patroni = { ...patroni, state: { ...patroni.state, postgresRuns: true } };
  },

  async run(params, live) {
    const problem = await poll(startTimeoutMs(live.before), async () =>
      (await askNode(params, live))?.state.postgresRuns ? undefined : 'PostgreSQL does not run',
    );
    if (!problem) return;
    const client = clientOf(live.before.facts, params);
    const log = await logOf(await live.fleet.shell(params.host), clientPlatform(client).log(client));
    throw new QuorateError(
      `${params.host}: ${problem}${log}`,
      `No other host was touched since. Wait until \`patronictl list\` shows it running, ${GO_ON}`,
    );
  },
};
