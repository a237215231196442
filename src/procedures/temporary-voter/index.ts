import { roomForMember, takenPorts } from '../../model/checks/joiner.js';
import { type Cluster, type HostRow, managedRows, tally, voters } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { STATE_DIR } from '../../model/facts/intent.js';
import { TEMPORARY_NAME, TEMPORARY_UNIT, temporaryPorts } from '../../model/facts/temporary.js';
import { formatUrl, hostPort, isSpecific, parseUrl, type Url } from '../../model/facts/urls.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { unique } from '../../model/words.js';
import { startTemporaryVoter } from '../../steps/start-temporary-voter.js';
import { stopTemporaryVoter } from '../../steps/stop-temporary-voter.js';
import type { Draft } from '../draft.js';
import { clear, record } from '../intents.js';
import { initialCluster } from '../join/initial-cluster.js';
import type { Procedure } from '../procedure.js';
import { makeWayForJoin } from '../release/downgrade.js';
import { removeFromCluster } from '../remove/remove.js';

/** A third voter that runs beside one of two, for as long as they take turns to restart. */
export const temporaryVoter: Procedure<IntentOf<'temporary-voter'>> = {
  kind: 'temporary-voter',
  fields: () => ({ host: 'text', peerUrl: 'text' }),
  title: ({ host }) => `a temporary voter on ${host}`,
  finish: (draft) => removeTemporaryVoter(draft, 'its work is done'),

  abandon: (draft) => removeTemporaryVoter(draft, 'the work is called off'),

  noWayBack(_, cluster) {
    if (cluster.quorum && cluster.listed) return undefined;
    const message = 'The temporary voter cannot be removed, as that takes quorum';
    return { message, fix: 'Go on, which brings quorum back and then removes it: quorate apply' };
  },
};

/** Two voters cannot restart without losing quorum, but three can. With `elsewhere`, the third runs on the other's host. */
export function addTemporaryVoterIfNeeded(draft: Draft, restarting: string, { elsewhere = false } = {}): void {
  removeHalfMadeTemporaryVoter(draft);
  const { cluster } = draft;
  const { voters: total, up } = tally(cluster);
  const asked = cluster.desired.vars.etcd_temporary_voter && intents(cluster, 'temporary-voter').length === 0;
  if (!asked || !cluster.quorum || total !== 2 || up !== 2 || tally(cluster, restarting).up === 2) return;
  const candidates = managedRows(cluster)
    .filter((row) => row.up && !row.member.learner && !(elsewhere && row.name === restarting))
    .map((row) => placeOn(cluster, row));
  const place = candidates.find((each) => each.findings.length === 0);
  if (!place) {
    draft.report(...candidates.flatMap((each) => each.findings));
    return;
  }
  makeWayForJoin(draft);
  const { host, peerUrl, clientUrl } = place;
  const reason = 'so that each of the two voters can restart without a loss of quorum';
  record(
    draft,
    { kind: 'temporary-voter', host, peerUrl },
    managedRows(cluster).map((row) => row.name),
    reason,
  );
  const trust = unique([caChange(cluster)?.incoming]);
  const members = initialCluster(cluster.members, TEMPORARY_NAME, [peerUrl]);
  draft.add(startTemporaryVoter, { host, peerUrl, clientUrl, initialCluster: members, trust }, reason);
}

function placeOn(
  cluster: Cluster,
  { name, machine, member }: HostRow,
): { host: string; peerUrl: string; clientUrl: string; findings: Finding[] } {
  const ports = temporaryPorts(cluster.desired);
  const beside = (urls: string[] = [], port: number): Url => {
    const parsed = urls.map(parseUrl);
    return { ...(parsed.find((url) => isSpecific(url.host)) ?? parseUrl(member?.peerUrls[0] ?? '')), port };
  };
  const [peer, client] = [beside(member?.peerUrls, ports.peer), beside(member?.clientUrls, ports.client)];
  const other = 'or choose others with etcd_temporary_peer_port and etcd_temporary_client_port.';
  const findings = [
    ...takenPorts(machine, [peer, client]).map((port) =>
      blocker('port-in-use', name, `Port ${port}, for the temporary voter, is in use`, `Free it, ${other}`),
    ),
    ...cluster.facts.hosts
      .filter((from) => from.reach[hostPort(peer)] === 'blocked')
      .map((from) =>
        blocker(
          'peer-unreachable',
          name,
          `${from.name} cannot reach ${hostPort(peer)}, for the temporary voter`,
          `Open that port, ${other}`,
        ),
      ),
    ...roomForMember(cluster, machine, STATE_DIR),
  ];
  return { host: name, peerUrl: formatUrl(peer), clientUrl: formatUrl(client), findings };
}

export function removeHalfMadeTemporaryVoter(draft: Draft): void {
  const temporary = draft.cluster.rows.find((row) => row.verdict === 'temporary');
  const votes = temporary?.up && !temporary.member?.learner;
  if (draft.cluster.quorum && !votes) removeTemporaryVoter(draft, 'an earlier run left it half made');
}

export function removeTemporaryVoter(draft: Draft, reason: string): void {
  for (const intent of intents(draft.cluster, 'temporary-voter')) {
    const row = draft.cluster.rows.find((each) => each.member?.peerUrls.includes(intent.peerUrl));
    if (row?.up && !row.member?.learner && isNeededForQuorum(draft.cluster)) {
      const fix = 'Bring back the voter that is down. The next `quorate apply` then removes the temporary one.';
      draft.report(
        warning('temporary-voter-left', intent.host, 'The temporary voter stays, as quorum needs its vote', fix),
      );
      continue;
    }
    if (!draft.cluster.listed || (row && !removeFromCluster(draft, row, reason))) continue;
    stopAndClear(draft, intent, reason);
  }
}

/** A host that cannot be reached keeps its own copy of the intent, so a later run stops the voter's unit there. */
export function stopAndClear(draft: Draft, intent: IntentOf<'temporary-voter'>, reason: string): void {
  const machine = draft.cluster.facts.hosts.find(({ name }) => name === intent.host);
  if (machine && !machine.unreachable) draft.add(stopTemporaryVoter, { host: intent.host }, reason);
  clear(draft, intent, reason);
}

/** While it runs, its host holds two votes, so it goes as soon as three others are up. */
export function dismissTemporaryVoter(draft: Draft): void {
  const others = voters(draft.cluster).filter((row) => row.verdict !== 'temporary');
  if (others.length >= 3 && others.every((row) => row.up)) removeTemporaryVoter(draft, 'three other voters are up');
}

/** With its intent gone, nothing shows which cluster such a voter was for, so it is not quorate's to stop. */
export function forgottenTemporaryVoters({ facts, held }: Cluster): Finding[] {
  const noted = held.flatMap(({ intent }) => (intent.kind === 'temporary-voter' ? [intent.host] : []));
  return facts.hosts
    .filter(({ name, temporaryUnit }) => temporaryUnit && !noted.includes(name))
    .map(({ name }) =>
      warning(
        'temporary-voter-left',
        name,
        'It has the unit of a temporary voter, and no intent says for which cluster',
        `Once the other voters are up, stop and disable ${TEMPORARY_NAME}.service on ${name}, and delete ${TEMPORARY_UNIT}. Then: quorate apply`,
      ),
    );
}

export function temporaryVoterHoldsQuorum(cluster: Cluster): boolean {
  return voters(cluster).some((row) => row.verdict === 'temporary' && row.up) && isNeededForQuorum(cluster);
}

function isNeededForQuorum(cluster: Cluster): boolean {
  const { voters: total, up } = tally(cluster);
  return cluster.quorum && (up - 1) * 2 <= total - 1;
}
