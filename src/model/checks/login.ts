// What it means for a plan that etcd has authentication on.

import type { Cluster } from '../cluster/cluster.js';
import type { Answer } from '../facts/facts.js';
import { blocker, type Finding } from '../plan.js';

export const GIVE_CREDENTIALS =
  "Set or correct etcd_user and etcd_password, or put a certificate with the common name root beside a member's own.";

export function mayAdminister(cluster: Cluster): Finding[] {
  if (!cluster.rows.some((row) => row.answer?.denied)) return [];
  const message = isLoginRefused(cluster)
    ? `etcd refused the login of ${cluster.desired.vars.etcd_user ?? 'root'}: the user or the password is wrong`
    : 'etcd has authentication on, and quorate has no credentials of its root role';
  return [blocker('login', null, message, GIVE_CREDENTIALS)];
}

export function isLoginRefused(cluster: Cluster): boolean {
  return cluster.rows.some((row) => row.answer?.login === 'refused');
}

/** Whether etcd takes quorate for nobody at all. It then shows no alarm, and takes not even the write that ends a run. */
export function isAnonymous(cluster: Cluster): boolean {
  return cluster.rows.some((row) => row.answer?.anonymous);
}

export function anonymousFindings(cluster: Cluster): Finding[] {
  return (isAnonymous(cluster) ? mayAdminister(cluster) : []).map(({ message, fix }) =>
    blocker('login', null, `${message}. Without a login, this etcd shows no alarms and takes no writes`, fix),
  );
}

/** A snapshot is for root alone, and a login needs quorum. Otherwise the database file is copied. */
export function givesSnapshot(answer: Answer | undefined): boolean {
  return answer !== undefined && (answer.readable || !(answer.denied || answer.login));
}
