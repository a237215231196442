/// <reference path="./parse-prometheus-text-format.d.ts" />
import parse from 'parse-prometheus-text-format';
import { memo } from '../../model/memo.js';
import { sum } from '../figures.js';

/** One reading of a member's /metrics, by name. A histogram is its `_sum` and its `_count`. */
export type Metrics = Map<string, { value: number; labels: Record<string, string> }[]>;

/** The first and the last reading of the window. Either is missing if the member did not give it in time. */
export interface Samples<T> {
  first?: T;
  last?: T;
}

export function parseMetrics(text: string): Metrics {
  // Told that a metric is a histogram, the library drops its labels, which name the peer. So it gets no TYPE lines.
  const lines = text.split('\n').filter((line) => line.startsWith('etcd_') && !line.includes('_bucket{'));
  const metrics: Metrics = new Map();
  for (const { name, metrics: series } of parse(`${lines.join('\n')}\n`))
    memo(metrics, name, () => []).push(...series.map(({ value, labels = {} }) => ({ value: Number(value), labels })));
  return metrics;
}

/** The sum of the series that have these labels. Nothing if there is none, as on an etcd that is too old for it. */
export function read(metrics: Metrics | undefined, name: string, labels: object = {}): number | undefined {
  const wanted = Object.entries(labels);
  const series = metrics?.get(name)?.filter((each) => wanted.every(([label, value]) => each.labels[label] === value));
  return series?.length ? sum(series.map(({ value }) => value)) : undefined;
}

export function latest(samples: Samples<Metrics> | undefined, name: string, labels?: object): number | undefined {
  return read(samples?.last ?? samples?.first, name, labels);
}

/** By how much a counter grew in the window. One that fell has begun again from 0, as etcd was restarted. */
export function growth(samples: Samples<Metrics> | undefined, name: string, labels?: object): number | undefined {
  const last = read(samples?.last, name, labels);
  if (last === undefined || !samples?.first) return undefined;
  const first = read(samples.first, name, labels) ?? 0;
  return last < first ? last : last - first;
}

export interface Timing {
  count: number;
  meanMs: number;
}

/** Of a histogram of seconds. `over` is `growth` for the window, or `latest` for all the time since etcd started. */
export function timing(
  over: typeof growth,
  samples: Samples<Metrics> | undefined,
  name: string,
  labels?: object,
): Timing | undefined {
  const [count, seconds] = [over(samples, `${name}_count`, labels), over(samples, `${name}_sum`, labels)];
  return count && seconds !== undefined ? { count, meanMs: (seconds * 1000) / count } : undefined;
}
