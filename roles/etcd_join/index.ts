import { everyVoterUp, mayChangeMembers, noAlarms, withinReach } from '../../src/model/checks/health.js';
import { joinerReady } from '../../src/model/checks/joiner.js';
import { knownFaults } from '../../src/model/checks/versions.js';
import { blueprintFor } from '../../src/model/cluster/blueprint.js';
import { type HostRow, hostRows, managedRows, rowOf } from '../../src/model/cluster/cluster.js';
import { dataOf } from '../../src/model/cluster/membership.js';
import { intents } from '../../src/model/facts/intent.js';
import { peerUrlsOf } from '../../src/model/facts/settings.js';
import { sameUrls } from '../../src/model/facts/urls.js';
import { hasLearners } from '../../src/model/facts/version.js';
import { blocker, warning } from '../../src/model/plan.js';
import { clear, record } from '../../src/procedures/intents.js';
import { stage } from '../../src/procedures/join/stage.js';
import { removeFromCluster } from '../../src/procedures/remove/remove.js';
import { dismissTemporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import { addMember } from '../../src/steps/add-member.js';
import { promoteMember } from '../../src/steps/promote-member.js';
import { startMember } from '../../src/steps/start-member.js';
import { BOOLEAN, type Draft, type Role } from '../role.js';

/** Makes voters of wanted hosts, one at a time. Each is staged while etcd waits out the join before it. */
export const etcdJoin: Role<{ skip_unreachable: boolean }> = {
  name: 'etcd_join',
  variables: { skip_unreachable: BOOLEAN },

  plan(draft, { hosts, vars }) {
    const among = (...verdicts: HostRow['verdict'][]): HostRow[] =>
      hostRows(draft.cluster, ...verdicts).filter((row) => hosts.includes(row.name));
    for (const row of among('joining')) resume(draft, row);
    for (const intent of intents(draft.cluster.facts, 'voter-join')) {
      if (draft.cluster.quorum && !among('joining').some((row) => row.name === intent.host))
        clear(draft, intent, 'that join is over');
    }
    const skip = vars.skip_unreachable || intents(draft.cluster.facts, 'rebuild').length > 0;
    for (const { host, site } of among('unreachable').filter((row) => !row.member)) {
      const report = skip || host.broken || host.vars.etcd_maintenance ? warning : blocker;
      draft.report(...withinReach(site, report));
    }
    const fresh = among('new', 'stale');
    const { cluster } = draft;
    if (fresh.length + among('wiped').length === 0 || cluster.members.length === 0) return;
    if (cluster.quorum && !cluster.listed) {
      const fix = 'Apply this plan, then plan again.';
      draft.report(warning(null, 'No member can give its list yet, so joins must wait for the next plan', fix));
      return;
    }
    const unfit = draft.report(
      ...mayChangeMembers(cluster),
      ...(cluster.quorum ? everyVoterUp(cluster, 'etcd takes a new member only with all voters up') : []),
      ...noAlarms(cluster),
    );
    if (hasLearners(cluster.version)) draft.report(...knownFaults(cluster.version, 'learners'));
    for (const { name } of fresh) join(draft, name, unfit);
    dismissTemporaryVoter(draft);
  },
};

function join(draft: Draft, host: string, checkOnly: boolean): void {
  const row = rowOf(draft.cluster, host);
  const blueprint = blueprintFor(draft.cluster, row);
  if (!blueprint) {
    draft.report(
      blocker(
        host,
        'No member that could serve as its model can be reached',
        'Restore SSH to a member, and plan again.',
      ),
    );
    return;
  }
  if (draft.report(...joinerReady(draft.cluster, row, blueprint)) || checkOnly || !stage(draft, row, blueprint)) return;
  const peerUrls = peerUrlsOf(blueprint.settings);
  const learner = hasLearners(draft.cluster.version);
  const intent = { kind: 'voter-join', host, peerUrls } as const;
  if (!row.member) {
    const reason = learner
      ? 'a learner does not count towards quorum'
      : `etcd ${draft.cluster.version} has no learners`;
    if (!learner) record(draft, intent, [...managedRows(draft.cluster).map((each) => each.name), host], reason);
    draft.add(addMember, { host, peerUrls, learner }, reason);
  }
  finish(draft, host);
  clear(draft, intent, 'it has joined');
}

function finish(draft: Draft, host: string): void {
  if (!rowOf(draft.cluster, host).up) draft.add(startMember, { host }, 'it is listed as a member, and has yet to run');
  if (rowOf(draft.cluster, host).member?.learner && !draft.report(...mayChangeMembers(draft.cluster))) {
    draft.add(promoteMember, { host }, 'it has caught up');
  }
}

/** Goes on from wherever an earlier join stopped. */
function resume(draft: Draft, row: HostRow): void {
  const { member, site, name, relocation } = row;
  if (!member) return;
  const started = site.etcd !== undefined && dataOf(draft.cluster.facts, site)?.memberId === member.id;
  const urls = started ? relocation?.peerUrls : peerUrlsOf(blueprintFor(draft.cluster, row)?.settings ?? {});
  // etcd breaks a learner whose URL is updated, and panics at one that has lost the log it once had.
  if (!sameUrls(member.peerUrls, urls ?? []) || (!started && member.name !== '')) {
    removeFromCluster(draft, row, 'its join cannot be finished as it was begun');
  } else if (started) finish(draft, name);
  else join(draft, name, false);
}
