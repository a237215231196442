import { rowOf } from '../model/cluster/cluster.js';
import { size } from '../model/words.js';
import { LONG_MS } from '../remote/deadline.js';
import { readAhead } from '../remote/read-ahead.js';
import type { StepKind } from './step.js';
import { etcdOf, handOver } from './support/members.js';

/** A member serves nothing while it defragments, so it counts as down. */
export const defragmentMember: StepKind<{ host: string }> = {
  kind: 'defragment-member',
  sign: '~',
  guarded: true,
  pauses: true,
  quorumRisk: 'downtime',
  simulate() {},

  describe({ host }, before) {
    const { answer, leader } = rowOf(before, host);
    const sizes = `${size(answer?.dbBytes ?? 0)}, ${size(answer?.dbBytesInUse ?? 0)} in use`;
    return `${leader && before.members.length > 1 ? 'move leadership away, then ' : ''}defragment (${sizes})`;
  },

  warmUp: ({ host }, before, fleet) => readAhead(fleet, rowOf(before, host)),

  async run({ host }, live) {
    await handOver(live, host);
    const etcd = await etcdOf(live.fleet, live.before, rowOf(live.before, host));
    await etcd.defragment(LONG_MS);
    // It has fallen behind meanwhile, and a read waits until it has caught up.
    await etcd.read(LONG_MS / 60);
  },
};
