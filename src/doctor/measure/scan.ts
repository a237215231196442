import { localAccess } from '../../model/cluster/access.js';
import type { Fleet } from '../../remote/fleet.js';
import { largeBytes } from '../checks/large-prefix.js';
import { databasesOf } from '../database.js';
import { type Examination, runningMembers } from '../examination.js';
import { type PrefixSizes, sizePrefixes } from './prefixes.js';

/** Sizes the prefixes on one member, a follower if there is one, unless the database is too small for any to matter. */
export async function scanIfLarge(
  fleet: Fleet,
  examination: Examination,
  end: AbortSignal,
): Promise<PrefixSizes | undefined> {
  if (databasesOf(examination).every(({ bytesInUse, quota }) => bytesInUse < largeBytes(quota))) return undefined;
  const [member] = runningMembers(examination)
    .filter(({ answer }) => answer?.host && !answer.denied)
    .sort((a, b) => Number(a.leader) - Number(b.leader));
  if (!member) return undefined;
  const { page } = await fleet.etcd(localAccess(examination.cluster.facts, member.machine));
  return page && sizePrefixes(page, end);
}
