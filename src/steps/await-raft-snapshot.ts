import { QuorateError } from '../model/errors.js';
import { hostFacts } from '../model/facts/facts.js';
import { cannotReplay } from '../model/releases/state.js';
import { poll } from '../remote/poll.js';
import type { StepKind } from './step.js';
import { startTimeoutMs } from './support/await-member.js';
import { readV2Store } from './support/release.js';

/** Waits until a member has written a raft snapshot past all that etcd `version` could not replay from its log. */
export const awaitRaftSnapshot: StepKind<{ host: string; version: string }> = {
  kind: 'await-raft-snapshot',
  sign: '~',
  readOnly: true,
  describe: () => 'wait for a raft snapshot',

  simulate({ host }, facts) {
    const machine = hostFacts(facts, host);
    if (machine.stores) machine.stores = { ...machine.stores, v2Requests: undefined };
  },

  async run({ host, version }, live) {
    const problem = await poll(startTimeoutMs(live.before), async () =>
      cannotReplay(version, await readV2Store(live, host)) ? 'v2 requests still follow its last one' : undefined,
    );
    if (problem)
      throw new QuorateError(
        `${host}: etcd has written no raft snapshot that ${version} could start from: ${problem}`,
        'Stop the clients that use the v2 API, then run the same command again.',
      );
  },
};
