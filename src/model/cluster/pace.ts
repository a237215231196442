// How far each member is behind. Members cannot be asked at one instant, so their indexes cannot simply be compared:
// whichever answers last would seem to be ahead, and a member that stalls is the one that answers last.

import type { Cluster, Row } from './cluster.js';

/** One answer of a member. The times are the operator's, in milliseconds. */
export interface Sample {
  askedAt: number;
  answeredAt: number;
  /** Absent if it gave no answer. */
  indexes?: { committed: number; applied: number };
}

/** What was seen of one member. */
export interface Watch {
  samples: Sample[];
  /** The most that the way to its host and back can account for, if that was measured. */
  wayMs?: number;
}

/** How a member kept up for at least half of the time that it was watched. One hiccup changes neither figure. */
export interface Pace {
  /** The committed raft entries that it had yet to apply. */
  lag: number;
  /** For how long it held up an answer. */
  stallMs: number;
}

/** By member ID. */
export type Paces = ReadonlyMap<string, Pace>;

/** An entry that was committed less long ago is still on its way. It is etcd's default heartbeat interval. */
export const GRACE_MS = 100;

/** How much longer each answer took than the way there and back. The quickest answer shows how long that takes at most. */
export function delaysOf({ samples, wayMs = Number.POSITIVE_INFINITY }: Watch): number[] {
  const took = ({ askedAt, answeredAt }: Sample): number => answeredAt - askedAt;
  const way = Math.min(wayMs, ...samples.filter(({ indexes }) => indexes).map(took));
  return samples.map((sample) => Math.max(0, took(sample) - way));
}

/** `all` are the samples of every member. */
export function paceOf(watch: Watch, all: Sample[]): Pace | undefined {
  const { samples } = watch;
  let applied = samples.find(({ indexes }) => indexes)?.indexes?.applied;
  if (applied === undefined) return undefined;
  const committedBy = (time: number): number =>
    Math.max(0, ...all.map(({ answeredAt, indexes }) => (indexes && answeredAt <= time ? indexes.committed : 0)));
  const delays = delaysOf(watch);
  const lags: number[] = [];
  for (const [i, { askedAt, indexes }] of samples.entries()) {
    applied = indexes?.applied ?? applied;
    // The member gave its index no earlier than this, so whatever another had shown by then was already committed.
    const gaveAt = askedAt + (delays[i] ?? 0);
    lags.push(Math.max(0, committedBy(gaveAt - GRACE_MS) - applied));
  }
  const spans = samples.map(({ askedAt, answeredAt }, i) => (samples[i + 1]?.askedAt ?? answeredAt) - askedAt);
  return { lag: medianOverTime(lags, spans), stallMs: Math.round(medianOverTime(delays, spans)) };
}

/** The median, where each value counts for the time that it spans. */
function medianOverTime(values: number[], spans: number[]): number {
  const largestFirst = values.map((value, i) => ({ value, span: spans[i] ?? 0 })).sort((a, b) => b.value - a.value);
  let left = spans.reduce((sum, span) => sum + span, 0) / 2;
  for (const { value, span } of largestFirst) {
    left -= span;
    if (left <= 0) return value;
  }
  return 0;
}

/** The committed raft entries that a member has yet to apply. Without samples, a linearizable read proves that there were none. */
export function lagOf({ rows }: Cluster, { answer }: Row, paces: Paces): number | undefined {
  if (!answer) return undefined;
  const newest = Math.max(...rows.map((row) => row.answer?.raftIndex ?? 0));
  return paces.get(answer.memberId)?.lag ?? (answer.readable ? 0 : newest - answer.raftIndex);
}
