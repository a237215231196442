import type { Cluster } from '../model/cluster/cluster.js';
import { managedRows } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import type { Alarm } from '../model/facts/facts.js';
import { etcdOn } from '../model/facts/facts.js';
import { quotaOf } from '../model/facts/settings.js';
import { size } from '../model/words.js';
import type { Fleet } from '../remote/fleet.js';
import type { StepKind } from './step.js';
import { etcdOf, leaderOf } from './support/members.js';

/** Without `alarm`, it is NOSPACE on every member. */
type DisarmAlarm = { host: null } & ({ alarm?: undefined } | { alarm: 'CORRUPT'; memberIds: string[] });

function isMeant(params: DisarmAlarm, { alarm, memberId }: Alarm): boolean {
  return params.alarm ? alarm === params.alarm && params.memberIds.includes(memberId) : alarm === 'NOSPACE';
}

/** Clears an alarm whose cause is gone. etcd never does that by itself. */
export const disarmAlarm: StepKind<DisarmAlarm> = {
  kind: 'disarm-alarm',
  sign: '-',
  guarded: true,
  describe: ({ alarm = 'NOSPACE' }) => `disarm the ${alarm} alarm`,

  simulate(params, facts) {
    for (const answer of facts.answers) answer.alarms = answer.alarms.filter((each) => !isMeant(params, each));
  },

  async run(params, { before, fleet }) {
    // With a database still over its quota, the next write would raise NOSPACE again.
    const overQuota = params.alarm ? undefined : await databaseOverQuota(fleet, before);
    if (overQuota) {
      throw new QuorateError(
        overQuota,
        'Delete keys (deletes work under the alarm), or raise quota-backend-bytes on each member and run `quorate apply restart`. Then run defrag again.',
      );
    }
    const { etcd } = await leaderOf(fleet, before);
    for (const each of await etcd.alarms()) if (isMeant(params, each)) await etcd.disarm(each.memberId, each.alarm);
  },
};

/** The first member whose database is at its quota or beyond, in words. */
export async function databaseOverQuota(fleet: Fleet, cluster: Cluster): Promise<string | undefined> {
  for (const row of managedRows(cluster).filter((each) => each.up)) {
    const { dbSize } = await (await etcdOf(fleet, cluster, row)).status();
    const { liveSettings, settings } = etcdOn(cluster.facts, row.name);
    const quota = quotaOf(liveSettings ?? settings);
    if (dbSize >= quota) return `${row.name}: the database is still ${size(dbSize)}, and its quota is ${size(quota)}`;
  }
  return undefined;
}
