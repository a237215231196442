import { quorumFindings } from '../../model/checks/health.js';
import { survivorsOf } from '../../model/checks/survivors.js';
import { damagedNotes, IF_MEANT } from '../../model/checks/verdicts.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { hostRows, voters } from '../../model/cluster/cluster.js';
import { dataOf, isArmed } from '../../model/cluster/data.js';
import { intents } from '../../model/cluster/intents.js';
import { isOurEtcd } from '../../model/cluster/ownership.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import { hostFacts } from '../../model/facts/facts.js';
import type { Finding } from '../../model/plan.js';
import { asWarning, blocker, warning } from '../../model/plan.js';
import { listed } from '../../model/words.js';
import { fenceMember } from '../../steps/fence-member.js';
import { startMember } from '../../steps/start-member.js';
import type { Draft } from '../draft.js';
import { clear } from '../intents.js';
import { clearHost } from '../remove/clear-host.js';
import { stopAndClear } from '../temporary-voter/index.js';

/** Wanted hosts whose etcd is not ours to stop, or cannot be stopped. */
export function notOursToFence(cluster: Cluster): Finding[] {
  if (cluster.conflicts.length > 0) return cluster.conflicts;
  const strangers = hostRows(cluster).filter(
    ({ host, foreign, machine }) => (foreign && host.wanted) || (machine.unrecognised && !foreign),
  );
  const fix = (host: string): string =>
    `Stop etcd on ${host} and move its data away, or take the host out of the inventory. ${IF_MEANT}`;
  return [
    ...damagedNotes(cluster),
    ...twins(cluster),
    ...strangers.map(({ name, detail, machine }) =>
      blocker('verdict', name, `It ${machine.unrecognised ?? detail}`, fix(name)),
    ),
  ];
}

/** Two hosts with the data of one member may be two clusters, as packages begin all theirs under the same IDs. */
function twins(cluster: Cluster): Finding[] {
  const rows = hostRows(cluster).filter(({ name, foreign }) => !foreign && !cluster.packageDefaults.includes(name));
  const idOn = ({ machine }: HostRow): string | undefined => dataOf(cluster.facts, machine)?.memberId;
  const alike = rows.filter((row) => idOn(row) && rows.some((other) => other !== row && idOn(other) === idOn(row)));
  if (alike.length === 0) return [];
  const message = `${listed(alike.map(({ name }) => name))} hold data under the same member ID, so quorate cannot tell which is this cluster's`;
  return [
    blocker(
      'member-twin',
      null,
      message,
      'Stop etcd on the host whose data you do not need, and move its data away. If it runs another cluster, take it out of the inventory.',
    ),
  ];
}

/** Stops every old member that can be reached, and then sets its data aside, except that of `keep`. */
export function fenceAll(draft: Draft, reason: string, keep?: string): void {
  const ours = hostRows(draft.cluster).filter(({ name }) => isOurEtcd(draft.cluster, name));
  // A host that has left the cluster has no row, but may still hold its data.
  const departed = draft.cluster.desired.hosts.filter(
    (host) => isEtcdHost(host) && !hostRows(draft.cluster).some((row) => row.host === host),
  );
  const hosts = [...ours, ...departed].map(({ name }) => name).sort();
  // The seed goes last, so that it misses no write that the others could still commit.
  for (const host of [...hosts].sort((a, b) => Number(a === keep) - Number(b === keep))) {
    if (isArmed(hostFacts(draft.cluster.facts, host))) draft.add(fenceMember, { host }, reason);
  }
  for (const intent of intents(draft.cluster, 'temporary-voter')) stopAndClear(draft, intent, reason);
  for (const intent of intents(draft.cluster, 'voter-join')) clear(draft, intent, 'that join was to the old cluster');
  for (const host of hosts) if (host !== keep) clearHost(draft, host, reason);
}

/** Starts the old members again, once the rebuild that fenced them is called off. */
export function undoFence(draft: Draft): void {
  for (const { name, verdict } of survivorsOf(draft.cluster))
    if (verdict === 'stopped') draft.add(startMember, { host: name }, 'it has its data, and the rebuild is called off');
  draft.report(...quorumFindings(draft.cluster).map(asWarning));
  if (draft.cluster.quorum && voters(draft.cluster).some((row) => !row.up))
    draft.report(
      warning(
        'members-left-down',
        null,
        'Not every old member can simply be started again',
        'Mend the rest next: quorate apply',
      ),
    );
}
