import { type Cluster, hostRows, type Row, tally, voters } from '../cluster/cluster.js';
import { dataOf, holdsDataOf } from '../cluster/data.js';
import { uneditableRows } from '../cluster/uneditable.js';
import type { DesiredHost } from '../facts/desired.js';
import { type HostFacts, hostFacts } from '../facts/facts.js';
import { forcesNewCluster } from '../facts/settings.js';
import { blocker, type Finding, warning } from '../plan.js';
import { count, listed, unique } from '../words.js';
import { mayAdminister } from './login.js';
import { isQuorumKnown, obstacleAt, quorumUnknown } from './unasked.js';
import { whyUnresponsive } from './unresponsive.js';

/** A blocker, unless the cluster is shown to have quorum. */
export function quorumFindings(cluster: Cluster): Finding[] {
  if (cluster.quorum || cluster.members.length === 0) return [];
  if (!isQuorumKnown(cluster)) return [quorumUnknown(cluster)];
  const { up, voters: total, needed } = tally(cluster);
  const down = voters(cluster)
    .filter((row) => !row.up)
    .map((row) => `${row.name} (${row.verdict})`);
  const message = `The cluster has no quorum: ${up} of ${count(total, 'voter')} can answer, and it needs ${needed}`;
  const lost = 'If they are lost for good: quorate apply recover-quorum';
  const apart = 'The voters that run have no leader: open the peer port between them, and see their logs.';
  const running = voters(cluster).filter(
    (row) => row.up || (row.machine?.etcd?.running && holdsDataOf(cluster.facts, row.machine, row.member)),
  );
  const unlisted = voters(cluster).flatMap(({ verdict, name }) => (verdict === 'unlisted' ? [name] : []));
  const ways = [
    running.length >= needed ? apart : undefined,
    unlisted.length > 0 ? `If the host of ${unlisted.join(' or ')} still exists, put it back under [etcd].` : undefined,
    down.length > 0 ? `Bring back ${listed(down)}. ${lost}` : undefined,
  ];
  const fix = unique(ways).join(' ');
  return [blocker('no-quorum', null, message, fix)];
}

export function logOf(row: Row): string {
  const log = row.machine?.etcd?.log;
  return log ? `\n  Its log ends:\n${log.replace(/^/gm, '    ')}` : '';
}

/** `why` completes "..., and ". */
export function everyVoterUp(cluster: Cluster, why: string): Finding[] {
  return voters(cluster)
    .filter((row) => !row.up && row.verdict !== 'joining')
    .map((row) => {
      const mend =
        row.machine?.unreachable?.fix ??
        obstacleAt(row)?.fix ??
        `Bring it back; \`quorate plan\` shows what can be repaired.${ifCutOff([row])}`;
      const fix = `${mend}\nIf it is lost for good, list it under [broken_etcd] or [retired_etcd].`;
      const cause = row.detail.replace(`${row.name}: `, '');
      return blocker(
        'voter-down',
        row.host?.name ?? null,
        `Voter ${row.name} is down (${row.verdict}: ${cause}), and ${why}`,
        fix,
      );
    });
}

/** What changing the member list takes. */
export function mayChangeMembers(cluster: Cluster): Finding[] {
  return [...quorumFindings(cluster), ...mayAdminister(cluster)];
}

export function withinReach({ name, unreachable }: HostFacts, report = blocker): Finding[] {
  return unreachable ? [report('host-unreachable', name, unreachable.message, unreachable.fix)] : [];
}

/** Hosts with clients that quorate cannot edit. They block a plan that the clients must follow. */
export function clientsWithinReach(cluster: Cluster, blocks: (host: DesiredHost) => boolean): Finding[] {
  // A controller configures its own API servers.
  if (cluster.facts.controller || uneditableRows(cluster.rows).length > 0) return [];
  return cluster.desired.hosts.flatMap((host) => {
    const machine = hostFacts(cluster.facts, host.name);
    const { unrecognisedClient, clients } = machine;
    if (!host.master && !host.client) return [];
    const givenUp = host.retired || host.broken || host.groups.includes('broken_kube_control_plane');
    const report = blocks(host) && !givenUp ? blocker : warning;
    if (machine.unreachable) return withinReach(machine, report);
    if (host.newMaster && clients.length === 0) return [];
    const declare = `Describe it in etcd_client_configs, or take ${host.name} out of its group and keep its config in step yourself.`;
    if (unrecognisedClient)
      return [
        report('client-not-found', host.name, `Its etcd client is not recognised: ${unrecognisedClient}`, declare),
      ];
    const add = host.master ? `If it is to be installed, list it under [new_masters]. Otherwise: ${declare}` : declare;
    return clients.length > 0
      ? []
      : [warning('client-not-found', host.name, 'No etcd client that quorate knows was found on it', add)];
  });
}

/** Members that a plan leaves as they are, though they are not well. */
export function leftUnwell(cluster: Cluster): Finding[] {
  return hostRows(cluster, 'unreachable', 'unresponsive').flatMap((row) => {
    if (row.machine.unreachable) return withinReach(row.machine, warning);
    const obstacle = obstacleAt(row);
    // Where quorum is not known, the finding that says so names them all.
    if (obstacle && !isQuorumKnown(cluster)) return [];
    const { message, fix } = obstacle
      ? {
          message: row.detail,
          fix: `${obstacle.fix}\n    Or else rebuild the member: quorate apply replace -e member=${row.name}`,
        }
      : whyUnresponsive(cluster, row);
    const said = `etcd runs but ${obstacle ? 'cannot be asked' : 'does not serve'}: ${message}`;
    const log = row.machine.etcd?.log;
    return { ...warning('member-unresponsive', row.name, said, fix), ...(log && { log }) };
  });
}

/** Members whose next start would evict all the others. */
export function forceFlagFindings(cluster: Cluster, host?: string): Finding[] {
  return hostRows(cluster).flatMap(({ name, machine: { etcd }, foreign }) => {
    if (!etcd || foreign || name !== (host ?? name) || !forcesNewCluster(etcd.settings)) return [];
    const file = etcd.files.findLast(({ text }) => /force[-_]new[-_]cluster/i.test(text))?.path ?? etcd.service;
    const message = 'Its config sets force-new-cluster, so its next start would evict every other member';
    return [
      blocker('force-new-cluster', name, message, `Take force-new-cluster out of ${file} on ${name}, and run again.`),
    ];
  });
}

/** Hosts that are to leave or have left, and now run some other etcd. */
export function leftAlone(cluster: Cluster): Finding[] {
  return hostRows(cluster)
    .filter(({ host, verdict, foreign }) => !host.wanted && (foreign || verdict === 'foreign'))
    .map(({ name, machine, member }) => {
      const other = dataOf(cluster.facts, machine)?.clusterId;
      const message = `Its etcd ${other ? `holds cluster ${other}` : "is not shown to be this cluster's"}, so quorate leaves it alone`;
      return warning(
        'foreign-etcd',
        name,
        message,
        `${member ? 'Once its member is removed, take' : 'Take'} ${name} out of the inventory.`,
      );
    });
}

/** More advice, for a voter that runs and is not with the others. */
export function ifCutOff(down: Row[]): string {
  return down.some(({ verdict }) => verdict === 'unresponsive')
    ? ' If it runs but is cut off, open the peer port between the voters.'
    : '';
}
