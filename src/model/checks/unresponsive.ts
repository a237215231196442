// Why a member that runs does not serve. Rebuilding it is advised only where its data is at fault: over a slow link,
// that would remove a sound member, and send the whole database down the same link.

import type { Cluster, HostRow } from '../cluster/cluster.js';
import type { Advice } from '../facts/facts.js';
import { hostPort, parseUrl } from '../facts/urls.js';
import { listed } from '../words.js';

const DAMAGED_DATA =
  /crc mismatch|walpb: crc|invalid database|failed to recover v3 backend|raft log corrupted|data inconsistency|permanently removed/i;
const DISK_FULL = /no space left on device/i;
const SLOW_DISK = /slow fdatasync|wal: sync duration of/;
const MEASURE = 'To measure its link, disk and host: quorate doctor';
const MEND_LINK = `Mend the link, or open the peer port between the voters. ${MEASURE}`;

/** The cause in a line, and what to do about it. */
export function whyUnresponsive(cluster: Cluster, row: HostRow): Advice {
  const { name, answer, machine } = row;
  const log = machine.etcd?.log ?? '';
  const [damage] = DAMAGED_DATA.exec(log) ?? [];
  if (damage) {
    return {
      message: `its data is of no use to it (its log says "${damage}")`,
      fix: `Rebuild the member: quorate apply replace -e member=${name}`,
    };
  }
  if (DISK_FULL.test(log)) return { message: 'its disk is full', fix: `Free disk space on ${name}.` };

  const cutOff = hostsThatCannotReach(cluster, row);
  if (cutOff.length > 0) {
    const message = `${listed(cutOff)} cannot reach its peer port`;
    return { message, fix: MEND_LINK };
  }
  if (SLOW_DISK.test(log))
    return { message: 'its log shows slow writes to disk', fix: `Take other load off that disk. ${MEASURE}` };
  // An answer from the metrics, for lack of a login, has no raft term and does not name the leader.
  if (answer?.raftTerm && !answer.leaderId)
    return { message: 'it has no leader, so its link to the others is down or slow', fix: MEND_LINK };
  if (answer && row.member?.learner)
    return { message: 'it is a learner, and has yet to be promoted', fix: `Give it time to catch up. ${MEASURE}` };
  if (answer) return { message: 'it cannot read through a leader, so it or its link is slow', fix: MEND_LINK };
  return {
    message: row.detail.replace(`${name}: `, ''),
    fix: `It may be starting, paused or cut off. Mend what its log shows. ${MEASURE}`,
  };
}

/** A port that refuses is reached: it is only not listened on. */
function hostsThatCannotReach({ facts }: Cluster, { member }: HostRow): string[] {
  const ports = member?.peerUrls.map((url) => hostPort(parseUrl(url))) ?? [];
  return facts.hosts
    .filter(({ reach }) => ports.length > 0 && ports.every((port) => reach[port] === 'blocked'))
    .map(({ name }) => name);
}
