import { LONG_MS } from '../remote/deadline.js';
import { EtcdError } from '../remote/errors.js';
import type { StepKind } from './step.js';
import { leaderOf } from './support/members.js';

export const compactHistory: StepKind<{ host: null }> = {
  kind: 'compact-history',
  sign: '-',
  guarded: true,
  needsSnapshot: () => true,
  describe: () => 'compact: drop old revisions of the keys, and keep the current ones',
  simulate() {},

  async run(_, { before, fleet }) {
    const { etcd } = await leaderOf(fleet, before);
    await etcd.compact((await etcd.read()).revision, LONG_MS).catch((error) => {
      if (!(error instanceof EtcdError && error.message.includes('has been compacted'))) throw error;
    });
  },
};
