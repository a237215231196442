import type { Cluster, Row } from '../cluster/cluster.js';
import { alarmsOf, voters } from '../cluster/cluster.js';
import type { Finding } from '../plan.js';
import { blocker } from '../plan.js';
import { unique } from '../words.js';

/** Some releases raise CORRUPT under this ID, which says nothing of which member differs. */
export const NO_MEMBER = '0';

/** The members that a CORRUPT alarm names. */
export function corruptRows(cluster: Cluster): Row[] {
  const ids = corruptIds(cluster);
  return cluster.rows.filter((row) => row.member && ids.includes(row.member.id));
}

/** Whether a CORRUPT alarm names this member, or may mean it. */
export function mayBeCorrupt(cluster: Cluster, row: Row): boolean {
  return corruptIds(cluster).some((id) => id === NO_MEMBER || id === row.member?.id);
}

export function corruptIds(cluster: Cluster): string[] {
  return alarmsOf(cluster).flatMap(({ alarm, memberId }) => (alarm === 'CORRUPT' ? [memberId] : []));
}

/** A blocker for each kind of alarm that stands, with the command that mends it. */
export function alarmFindings(cluster: Cluster): Finding[] {
  return unique(alarmsOf(cluster).map(({ alarm }) => alarm)).map((alarm) =>
    blocker(
      'alarm',
      null,
      `The cluster has a ${alarm} alarm`,
      alarm === 'NOSPACE'
        ? 'Free space in the database and clear the alarm: quorate apply defrag'
        : adviceOnCorruption(cluster),
    ),
  );
}

function adviceOnCorruption(cluster: Cluster): string {
  const corrupt = corruptRows(cluster);
  const [first] = corrupt;
  if (!first) {
    return corruptIds(cluster).includes(NO_MEMBER)
      ? 'Find the member that differs with `quorate status --deep`, and rebuild it: quorate apply replace -e member=HOST'
      : 'The member that it names has left the cluster. Clear the alarm: quorate apply';
  }
  if (voters(cluster).every((row) => corrupt.includes(row)))
    return 'It names every voter, so none can be copied from. Restore a backup: quorate apply restore -e snapshot=FILE';
  return first.host?.wanted
    ? `Rebuild the member that it names: quorate apply replace -e member=${first.name}`
    : `Remove the member that it names: list ${first.name} under [retired_etcd], and run quorate apply`;
}
