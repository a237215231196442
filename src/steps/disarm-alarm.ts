import { managedRows } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { size } from '../model/words.js';
import type { StepKind } from './step.js';
import { etcdOf, leaderOf } from './support/members.js';

const DEFAULT_QUOTA = 2 * 1024 ** 3;

/** Clears NOSPACE, once every database is back under its quota. Otherwise the next write would raise it again. */
export const disarmAlarm: StepKind<{ host: null }> = {
  kind: 'disarm-alarm',
  sign: '-',
  guarded: true,
  describe: () => 'disarm the NOSPACE alarm',

  simulate(_, facts) {
    for (const answer of facts.answers) answer.alarms = answer.alarms.filter(({ alarm }) => alarm !== 'NOSPACE');
  },

  async run(_, { before, fleet }) {
    for (const row of managedRows(before).filter((each) => each.up)) {
      const { dbSize } = await (await etcdOf(fleet, before, row)).status();
      const quota = Number(row.site.etcd?.settings['quota-backend-bytes']) || DEFAULT_QUOTA;
      if (quota < 0 || dbSize < quota) continue;
      throw new QuorateError(
        `${row.name}: the database is still ${size(dbSize)}, and its quota is ${size(quota)}`,
        'Delete keys (deletes work under the alarm), or raise quota-backend-bytes on each member and run `quorate apply restart`. Then run defrag again.',
      );
    }
    const { etcd } = await leaderOf(fleet, before);
    for (const { memberId, alarm } of await etcd.alarms()) if (alarm === 'NOSPACE') await etcd.disarm(memberId, alarm);
  },
};
