// Members that serve, and are close to not serving.

import { alarmsOf, type Cluster, type Row } from '../cluster/cluster.js';
import type { Paces } from '../cluster/pace.js';
import { quotaOf } from '../facts/settings.js';
import { type Finding, warning } from '../plan.js';
import { size } from '../words.js';

/** Shares of the quota. The second is that of etcd's own alert. */
export const QUOTA_WARNING = 0.8;
export const QUOTA_CRITICAL = 0.95;
/** A quarter of etcd's default election timeout. */
const STALL_MS = 250;
/** At five times this, etcd refuses the member's proposals. */
const FAR_BEHIND = 1000;

/** The quota of a member's process: infinite if it is turned off, and absent if its settings could not be read. */
export function quotaIn({ facts }: Cluster, { machine, foreign }: Row): number | undefined {
  const etcd = facts.controller?.hostless || foreign ? undefined : machine?.etcd;
  return etcd && quotaOf(etcd.liveSettings ?? etcd.settings);
}

/** The share of its quota that a member's database takes, or 0 if either is not known. */
export function quotaUse(cluster: Cluster, row: Row): number {
  return (row.answer?.dbBytes ?? 0) / (quotaIn(cluster, row) ?? Number.POSITIVE_INFINITY);
}

/** Rounded down, so that 100% means full. */
export function percentOfQuota(share: number): string {
  return `${Math.floor(share * 100)}%`;
}

/** One finding, about the fullest database: the first to reach its quota stops writes for all. */
export function quotaFindings(cluster: Cluster): Finding[] {
  if (alarmsOf(cluster).some(({ alarm }) => alarm === 'NOSPACE')) return [];
  const [fullest] = cluster.rows.toSorted((a, b) => quotaUse(cluster, b) - quotaUse(cluster, a));
  const quota = fullest && quotaIn(cluster, fullest);
  if (!fullest?.answer || !quota || quotaUse(cluster, fullest) < QUOTA_WARNING) return [];
  const { dbBytes, dbBytesInUse } = fullest.answer;
  const message = `Its database takes ${percentOfQuota(dbBytes / quota)} of its quota of ${size(quota)}. At 100%, etcd refuses writes`;
  const fix =
    dbBytesInUse < QUOTA_WARNING * quota
      ? `Only ${size(dbBytesInUse)} of it is in use. Free the rest: quorate apply defrag`
      : 'See what fills it, and how to make room: quorate doctor';
  return [warning('quota', fullest.host?.name ?? null, message, fix)];
}

export function slowMembers(cluster: Cluster, paces: Paces): Finding[] {
  return cluster.rows.flatMap((row) => {
    const { stallMs = 0, lag = 0 } = (row.answer && paces.get(row.answer.memberId)) ?? {};
    const signs = [
      ...(stallMs >= STALL_MS ? [`keeps stalling, for ${(stallMs / 1000).toFixed(1)} s at a time`] : []),
      ...(lag >= FAR_BEHIND ? [`is ${lag} raft entries behind`] : []),
    ];
    if (row.verdict !== 'healthy' || signs.length === 0) return [];
    return [
      warning(
        'slow-member',
        row.host?.name ?? null,
        `${row.name} ${signs.join(', and ')}`,
        'Find the cause: quorate doctor',
      ),
    ];
  });
}
