import type { Cluster } from '../cluster/cluster.js';
import { type Finding, warning } from '../plan.js';
import { daemonName, daemons, leafAt } from '../tls/daemons.js';
import { DAY_MS, daysLeft } from '../tls/trust.js';
import { count, listed, unique } from '../words.js';

const SOON_DAYS = 30;

/** A finding for each day on which certificates have expired, or soon will. A daemon counts by its earliest. */
export function expiryFindings(cluster: Cluster): Finding[] {
  const { facts } = cluster;
  const due = daemons(cluster).flatMap((daemon) => {
    const leaves = unique(daemon.leaves.map(({ cert }) => leafAt(facts, daemon.machine, cert)));
    const [first] = leaves.sort((a, b) => daysLeft(facts, a) - daysLeft(facts, b));
    if (!first || daysLeft(facts, first) >= SOON_DAYS) return [];
    return [{ name: daemonName(daemon), end: first.notAfter, when: when(first.notAfter, facts.now) }];
  });
  due.sort((a, b) => Date.parse(a.end) - Date.parse(b.end));
  return unique(due.map((each) => each.when)).map((time) => {
    const names = due.filter((each) => each.when === time).map(({ name }) => name);
    return warning('certificate-expiry', null, `Certificates of ${listed(names)} ${time}`, 'Renew them: quorate apply');
  });
}

function when(end: string, now: string): string {
  const days = (Date.parse(end) - Date.parse(now)) / DAY_MS;
  const date = end.slice(0, 10);
  if (days <= 0) return `expired on ${date}`;
  return days < 1
    ? `expire on ${date}, at ${end.slice(11, 16)} UTC`
    : `expire on ${date}, in ${count(Math.floor(days), 'day')}`;
}
