import { type Cluster, hostRows, type Row } from '../cluster/cluster.js';
import { recordText } from '../cluster/controlled.js';
import { dataOf, holdsOtherCluster } from '../cluster/data.js';
import type { DamagedNote } from '../facts/intent.js';
import { isIntent } from '../facts/intent.js';
import { dataDirOf, peerUrlsOf } from '../facts/settings.js';
import { blocker, type Finding } from '../plan.js';
import { listed } from '../words.js';
import { withinReach } from './health.js';
import { anonymousFindings } from './login.js';

/** What each source says of a row, for the operator to judge where quorate will not. */
export function sources(cluster: Cluster, { host, machine, member, answer, record }: Row): string {
  const { controller } = cluster.facts;
  const data = machine && dataOf(cluster.facts, machine);
  const settings = machine?.etcd?.settings;
  const held = data ? `data of member ${data.memberId} of cluster ${data.clusterId}` : 'no data';
  const configured = settings
    ? `${machine.etcd?.running ? 'runs' : 'is set up'} as ${settings.name ?? 'default'} at ${peerUrlsOf(settings).join(', ')}, with ${held} in ${dataDirOf(settings)}`
    : `no etcd service, ${held}`;
  const listed = member && `${member.id}, ${member.name || 'never started'}, at ${member.peerUrls.join(', ')}`;
  const lines = [
    ['inventory', host ? `in ${host.groups.filter((group) => group !== 'all').join(', ')}` : 'not mentioned'],
    [
      'member list',
      listed ? `${listed}; ${answer ? 'answers' : 'does not answer'}` : `no such member in cluster ${cluster.id}`,
    ],
    ['host', machine && !controller?.hostless ? (machine.unreachable?.message ?? configured) : 'not contacted'],
    ...(controller ? [[controller.source, recordText(controller, record)]] : []),
  ];
  return lines.map(([source, says]) => `\n    ${`${source}: `.padEnd(13)}${says}`).join('');
}

export const ADD_ITS_HOST = 'Add its host to [etcd] to keep it, or to [retired_etcd] to remove it.';

/** What to do about a verdict that stops the run. Nothing, if it does not. */
function fixFor(cluster: Cluster, row: Row): string | undefined {
  if (row.fix) return row.fix;
  if (row.verdict === 'unknown') return fixUnknown(cluster, row);
  // On a list from the disks, members are only started, which an unlisted one does not make unsafe.
  if (row.verdict === 'unlisted' && cluster.listed) return ADD_ITS_HOST;
  if (row.verdict !== 'foreign' || !row.host?.wanted) return undefined;
  return `Check the address of ${row.name}. If that data is not needed, stop etcd there and move its data directory away. ${IF_MEANT}`;
}

/** After a restore, it may be the restored members that look like the strangers. */
export const IF_MEANT = 'If that is the cluster you mean, set etcd_cluster_id to its ID.';

/** A rebuild is offered only where it would not throw away data that is in use, or merely out of sight. */
function fixUnknown(cluster: Cluster, { name, host, machine, member, answer }: Row): string {
  // Clusters that a package began all have the same IDs, and each may have keys of its own.
  const serving = cluster.answers.flatMap((each) => (each.memberId === member?.id && each.host ? [each.host] : []));
  if (serving.length > 1) {
    return `${listed(serving)} each run a cluster under these IDs, and quorate cannot tell whose keys you need. Look at them with etcdctl, then stop etcd on the one to give up and move its data away, or take that host out of the inventory.`;
  }
  if (answer?.host && !machine?.unrecognised) {
    return `${answer.host} serves as this member. Stop etcd on any host with a copy of its data, and move that copy away; or correct the inventory.`;
  }
  // A member cannot be replaced without quorum, and its verdict would stop the run that brings quorum back.
  if (!cluster.quorum && member && machine && dataOf(cluster.facts, machine) && !machine.unrecognised)
    return `If its data is not that member's latest, stop etcd on ${name}, move its data away, and run quorate apply. If a majority is lost for good: quorate apply recover-quorum`;
  const rebuild = host?.wanted ? ` To rebuild the member: quorate apply replace -e member=${name}` : '';
  return `Mend whichever source is wrong.${rebuild}`;
}

/** Reasons to stop before any role plans anything. */
export function verdictsThatStop(cluster: Cluster, except?: string): Finding[] {
  const { hostless, silence } = cluster.facts.controller ?? {};
  if (hostless && silence) return [blocker('controller-notice', null, silence.message, silence.fix)];
  // Until it is clear which cluster is meant, a verdict's advice could be about the wrong one.
  if (cluster.conflicts.length > 0) return cluster.conflicts;
  const stops = cluster.rows.flatMap((row) => {
    const fix = row.name === except ? undefined : fixFor(cluster, row);
    return fix
      ? [
          blocker(
            'verdict',
            row.host?.name ?? null,
            `${row.name} is ${row.verdict}: ${row.detail}${sources(cluster, row)}`,
            fix,
          ),
        ]
      : [];
  });
  return [...damagedNotes(cluster), ...noCluster(cluster), ...anonymousFindings(cluster), ...stops];
}

/** The files that quorate has left on this cluster's hosts, and cannot read. */
export function damagedFiles({ facts, id }: Cluster): (DamagedNote & { host: string })[] {
  return facts.hosts.flatMap((machine) =>
    machine.intents.flatMap((note) =>
      isIntent(note) || holdsOtherCluster(facts, machine, id) ? [] : [{ ...note, host: machine.name }],
    ),
  );
}

/** What such a file was about cannot be known, so no plan can allow for it. */
export function damagedNotes(cluster: Cluster): Finding[] {
  return damagedFiles(cluster).map(({ host, path, problem = 'it is damaged', newer }) =>
    blocker(
      'intent-damaged',
      host,
      `${path}, a note of unfinished work, cannot be read: ${problem}`,
      newer
        ? 'Finish that work with the release of quorate that began it, or a later one.'
        : 'Set the file aside with `quorate apply abandon`. Then `quorate plan` shows what the cluster still needs.',
    ),
  );
}

function noCluster(cluster: Cluster): Finding[] {
  const rows = hostRows(cluster);
  // A rebuild that has emptied the hosts has advice of its own.
  if (cluster.members.length > 0 || cluster.rebuild || rows.some((row) => row.verdict === 'unknown')) return [];
  const unreachable = rows.flatMap(({ machine }) => withinReach(machine));
  const fix = 'For a new cluster: quorate apply bootstrap. From a backup: quorate apply restore -e snapshot=FILE';
  return unreachable.length > 0
    ? unreachable
    : [blocker('cluster-not-found', null, 'No host in the inventory holds an etcd cluster', fix)];
}
