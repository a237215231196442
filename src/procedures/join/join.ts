import { alarmFindings } from '../../model/checks/alarms.js';
import { everyVoterUp, mayChangeMembers, withinReach } from '../../model/checks/health.js';
import { joinerReady } from '../../model/checks/joiner.js';
import { knownFaults } from '../../model/checks/versions.js';
import { blueprintFor } from '../../model/cluster/blueprint.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { hostRows, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { holdsDataOf } from '../../model/cluster/data.js';
import { intents } from '../../model/cluster/intents.js';
import type { Verdict } from '../../model/cluster/verdict.js';
import { peerUrlsOf } from '../../model/facts/settings.js';
import { sameUrls } from '../../model/facts/urls.js';
import type { Finding } from '../../model/plan.js';
import { blocker, warning } from '../../model/plan.js';
import { has } from '../../model/releases/lookup.js';
import { addMember } from '../../steps/add-member.js';
import { promoteMember } from '../../steps/promote-member.js';
import { startMember } from '../../steps/start-member.js';
import { disarmForDeparted } from '../alarms.js';
import type { Draft, Scope } from '../draft.js';
import { clear, record } from '../intents.js';
import { joinsByKubeadm } from '../kubeadm-join/applies.js';
import { joinWithKubeadm, resumeKubeadmJoins } from '../kubeadm-join/index.js';
import { installMasters, needsInstallerFirst } from '../master-install/index.js';
import { inPhase } from '../phases.js';
import { makeWayForJoin } from '../release/downgrade.js';
import { putBackSnapshotCounts } from '../release/raft-snapshot.js';
import { removeFromCluster } from '../remove/remove.js';
import { dismissTemporaryVoter } from '../temporary-voter/index.js';
import { rehearseRejoin } from './rejoin.js';
import { stage } from './stage.js';

/** Makes voters of wanted hosts, one at a time. Each is staged while etcd waits out the join before it. */
export function joinHosts(draft: Draft, { hosts }: Scope, skipUnreachable: boolean): void {
  const among = (...verdicts: Verdict[]): HostRow[] =>
    hostRows(draft.cluster, ...verdicts).filter((row) => hosts.includes(row.name));
  resumeKubeadmJoins(draft, { hosts });
  for (const row of among('joining'))
    if (!joinsByKubeadm(draft.cluster, row)) resume(inPhase(draft, `Join ${row.name}`), row);
  for (const intent of intents(draft.cluster, 'voter-join')) {
    if (draft.cluster.quorum && !hostRows(draft.cluster, 'joining').some((row) => row.name === intent.host))
      clear(draft, intent, 'that join is over');
  }

  const skip = skipUnreachable || draft.cluster.rebuild !== undefined;
  for (const { host, machine } of among('unreachable').filter((row) => !row.member)) {
    const report = skip || host.broken || host.vars.etcd_maintenance ? warning : blocker;
    draft.report(...withinReach(machine, report));
  }
  const fresh = among('new', 'stale');
  if (fresh.length + among('wiped').length === 0 || draft.cluster.members.length === 0) return;
  if (!draft.cluster.listed) {
    if (draft.cluster.quorum) draft.report(NEXT_PLAN);
    return;
  }
  disarmForDeparted(draft);
  putBackSnapshotCounts(draft);
  makeWayForJoin(draft);
  const { cluster } = draft;
  const unfit = draft.report(
    ...mayChangeMembers(cluster),
    ...(cluster.quorum ? everyVoterUp(cluster, 'etcd takes a new member only with all voters up') : []),
    ...alarmFindings(cluster),
    ...(fresh.length > 0 ? otherLearners(cluster) : []),
  );
  if (has(cluster.version, 'learners')) draft.report(...knownFaults(cluster.version, 'learners'));
  for (const { name } of fresh) {
    const joining = inPhase(draft, `Join ${name}`);
    if (!joinsByKubeadm(draft.cluster, rowOf(draft.cluster, name))) join(joining, name, unfit);
    else if (!unfit) joinWithKubeadm(joining, name);
  }
  dismissTemporaryVoter(inPhase(draft, 'Remove the temporary voter'));
}

const NEXT_PLAN = warning(
  'join-postponed',
  null,
  'No member can give its list yet, so joins must wait for the next plan',
  'Apply this plan, then plan again.',
);

function join(draft: Draft, host: string, checkOnly: boolean): void {
  if (needsInstallerFirst(draft.cluster, host)) installMasters(draft, { hosts: [host] });
  const row = rowOf(draft.cluster, host);
  const blueprint = blueprintFor(draft.cluster, row);
  if (!blueprint) {
    draft.report(
      blocker(
        'no-source',
        host,
        'No member that could serve as its model can be reached',
        'Restore SSH to a member, and plan again.',
      ),
    );
    return;
  }
  if (draft.report(...joinerReady(draft.cluster, row, blueprint)) || checkOnly || !stage(draft, row, blueprint)) return;
  const peerUrls = peerUrlsOf(blueprint.settings);
  const learner = has(draft.cluster.version, 'learners');
  const intent = { kind: 'voter-join', host, peerUrls } as const;
  if (!row.member) {
    const reason = learner
      ? 'a learner does not count towards quorum'
      : `etcd ${draft.cluster.version} has no learners`;
    if (!learner) record(draft, intent, [...managedRows(draft.cluster).map((each) => each.name), host], reason);
    draft.add(addMember, { host, peerUrls, learner }, reason);
  }
  startAndPromote(draft, host);
  clear(draft, intent, 'it has joined');
}

function startAndPromote(draft: Draft, host: string): void {
  if (!rowOf(draft.cluster, host).up) draft.add(startMember, { host }, 'it is listed as a member, and has yet to run');
  if (rowOf(draft.cluster, host).member?.learner && !draft.report(...mayChangeMembers(draft.cluster))) {
    draft.add(promoteMember, { host }, 'it has caught up');
  }
}

/** Goes on from wherever an earlier join stopped. */
function resume(draft: Draft, row: HostRow): void {
  const { member, machine, name, relocation } = row;
  if (!member) return;
  const started = machine.etcd !== undefined && holdsDataOf(draft.cluster.facts, machine, member);
  const urls = started ? relocation?.peerUrls : peerUrlsOf(blueprintFor(draft.cluster, row)?.settings ?? {});
  // etcd breaks a learner whose URL is updated, and panics at one that has lost the log it once had.
  if (!sameUrls(member.peerUrls, urls ?? []) || (!started && member.name !== '')) {
    if (!draft.cluster.listed && draft.cluster.quorum) draft.report(NEXT_PLAN);
    else if (rehearseRejoin(draft, name))
      removeFromCluster(draft, rowOf(draft.cluster, name), 'its join cannot be finished as it was begun');
  } else if (started) startAndPromote(draft, name);
  else join(draft, name, false);
}

/** etcd takes one learner at a time. */
function otherLearners(cluster: Cluster): Finding[] {
  return cluster.rows
    .filter(({ member, verdict }) => member?.learner && verdict === 'unreachable')
    .map(({ name, machine }) => {
      const fix = `${machine?.unreachable?.fix}\nIf it is lost for good, list it under [retired_etcd].`;
      return blocker(
        'learner-in-the-way',
        name,
        `${name} is a learner that cannot be reached, and etcd takes no second one`,
        fix,
      );
    });
}
