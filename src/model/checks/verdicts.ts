import { type Cluster, hostRows, type Row } from '../cluster/cluster.js';
import { recordText } from '../cluster/controlled.js';
import { dataOf } from '../cluster/membership.js';
import { intents } from '../facts/intent.js';
import { dataDirOf, peerUrlsOf } from '../facts/settings.js';
import { blocker, type Finding } from '../plan.js';
import { withinReach } from './health.js';
import { unrelatedCluster } from './unrelated.js';

/** What each source says of a row, for the operator to judge where quorate will not. */
export function sources(cluster: Cluster, { host, site, member, answer, record }: Row): string {
  const { controller } = cluster.facts;
  const data = site && dataOf(cluster.facts, site);
  const settings = site?.etcd?.settings;
  const held = data ? `data of member ${data.memberId} of cluster ${data.clusterId}` : 'no data';
  const configured = settings
    ? `${site.etcd?.running ? 'runs' : 'is set up'} as ${settings.name ?? 'default'} at ${peerUrlsOf(settings).join(', ')}, with ${held} in ${dataDirOf(settings)}`
    : `no etcd service, ${held}`;
  const listed = member && `${member.id}, ${member.name || 'never started'}, at ${member.peerUrls.join(', ')}`;
  const lines = [
    ['inventory', host ? `in ${host.groups.filter((group) => group !== 'all').join(', ')}` : 'not mentioned'],
    [
      'member list',
      listed ? `${listed}; ${answer ? 'answers' : 'does not answer'}` : `no such member in cluster ${cluster.id}`,
    ],
    ['host', site && !controller?.hostless ? (site.unreachable?.message ?? configured) : 'not contacted'],
    ...(controller ? [[controller.source, recordText(controller, record)]] : []),
  ];
  return lines.map(([source, says]) => `\n    ${`${source}: `.padEnd(13)}${says}`).join('');
}

const FIXES: Partial<Record<Row['verdict'], (row: Row) => string>> = {
  unlisted: () => 'Add its host to [etcd] to keep it, or to [retired_etcd] to remove it.',
  foreign: ({ name }) =>
    `Check the address of ${name}. If that data is not needed, stop etcd there and move its data directory away.`,
  unknown: fixUnknown,
};

/** A rebuild is offered only where it would not throw away data that is in use, or merely out of sight. */
function fixUnknown({ name, host, site, answer }: Row): string {
  const unmounted = Object.values(site?.disks ?? {}).find((disk) => disk.missingMount)?.missingMount;
  if (unmounted) return `Mount ${unmounted} on ${name}, or take it out of /etc/fstab if that disk is gone for good.`;
  if (answer?.host && !site?.unrecognised) {
    return `${answer.host} serves as this member. Stop etcd on any host with a copy of its data, and move that copy away; or correct the inventory.`;
  }
  const rebuild = host?.wanted ? ` To rebuild the member: quorate apply replace -e member=${name}` : '';
  return `Mend whichever source is wrong.${rebuild}`;
}

/** Reasons to stop before any role plans anything. */
export function verdictsThatStop(cluster: Cluster, except?: string): Finding[] {
  const { hostless, silence } = cluster.facts.controller ?? {};
  if (hostless && silence) return [blocker(null, silence.message, silence.fix)];
  // Until it is clear which cluster is meant, a verdict's advice could be about the wrong one.
  const doubts = [...cluster.conflicts, ...unrelatedCluster(cluster)];
  if (doubts.length > 0) return doubts;
  const stops = cluster.rows.flatMap((row) => {
    const fix = row.name === except ? undefined : (row.fix ?? FIXES[row.verdict]?.(row));
    return fix
      ? [blocker(row.host?.name ?? null, `${row.name} is ${row.verdict}: ${row.detail}${sources(cluster, row)}`, fix)]
      : [];
  });
  const unreadable = intents(cluster.facts, 'unreadable').map(({ path }) =>
    blocker(
      null,
      `${path} on a host is damaged, or was written by a newer quorate`,
      'Finish that work with the release that began it.',
    ),
  );
  return [...unreadable, ...noCluster(cluster), ...stops];
}

function noCluster(cluster: Cluster): Finding[] {
  const rows = hostRows(cluster);
  if (cluster.members.length > 0 || rows.some((row) => row.verdict === 'unknown')) return [];
  const unreachable = rows.flatMap(({ site }) => withinReach(site));
  const fix = 'For a new cluster: quorate apply bootstrap. From a backup: quorate apply restore -e snapshot=FILE';
  return unreachable.length > 0 ? unreachable : [blocker(null, 'No host in the inventory holds an etcd cluster', fix)];
}
