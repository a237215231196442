import { byProgress, canRegainQuorum, lastCopies, survivorsOf } from '../../model/checks/survivors.js';
import { isQuorumKnown, quorumUnknown } from '../../model/checks/unasked.js';
import { knownFaults } from '../../model/checks/versions.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { managedRows, tally } from '../../model/cluster/cluster.js';
import { holdsDataOf } from '../../model/cluster/data.js';
import { etcdOn } from '../../model/facts/facts.js';
import type { Finding } from '../../model/plan.js';
import { blocker } from '../../model/plan.js';
import { listed, unique } from '../../model/words.js';
import { borrowBinary } from '../../steps/borrow-binary.js';
import type { Draft } from '../draft.js';
import { snapshotOn } from '../snapshot.js';
import { notOursToFence } from './fence.js';
import { rehearseRebuild } from './rehearse.js';
import { rebuildInTheWay, rebuildUnderWay, recordRebuild } from './state.js';

/** Chooses the survivor that a new cluster is to be forced from, and saves what each survivor has. */
export function beginRecovery(draft: Draft): void {
  const { cluster } = draft;
  const state = rebuildUnderWay(cluster);
  const gentler = gentlerWay(cluster);
  // A cluster that has been forced already is only finished, unless it has lost its quorum again.
  if (state?.intent.job === 'recover-quorum' && (!state.seeded || gentler.length > 0)) return;
  if (!draft.report(...rebuildInTheWay(cluster)) && !draft.report(...notOursToFence(cluster), ...gentler))
    prepareToForce(draft);
}

/** A resumed run does this again, as the survivors may have changed since. False if it is refused. */
export function prepareToForce(draft: Draft): boolean {
  const { cluster } = draft;
  const earlier = rebuildUnderWay(cluster)?.intent.host;
  const survivors = byProgress(
    survivorsOf(cluster).sort((a, b) => Number(b.name === earlier) - Number(a.name === earlier)),
  );
  const seed = survivors.find((row) => row.host.wanted);
  if (!seed) {
    const fix = withoutASeed(cluster);
    return !draft.report(
      blocker('no-source', null, 'No wanted host that can be reached has the data of a member', fix),
    );
  }
  const host = seed.name;
  const { binary, running } = etcdOn(cluster.facts, host);
  // Where the fence has stopped it, an earlier run has borrowed its program already.
  if (!binary && !running && host !== earlier) {
    const message = 'Its etcd is in a container that is not running, so there is no program to force a cluster with';
    return !draft.report(blocker('binary-missing', host, message, `Start it on ${host}, even without quorum.`));
  }
  draft.report(...knownFaults(cluster.version, 'force-new-cluster'));
  // A survivor that restarts without quorum serves nothing, so each is asked before any is touched.
  for (const row of cluster.facts.snapshotSaved ? [] : survivors)
    snapshotOn(draft, row, 'before any survivor is touched');
  rehearseRebuild(draft, host, { keepsData: true });
  if (!binary && running && host !== earlier) draft.add(borrowBinary, { host }, 'its etcd runs in a container');
  const at = seed.answer?.raftIndex ?? seed.machine.appliedIndex;
  const why = `it is the most advanced survivor${at === undefined ? '' : `, at index ${at}`}`;
  recordRebuild(draft, { job: 'recover-quorum', host, forced: false, peerUrls: seed.member.peerUrls }, why);
  return true;
}

const STILL_APART =
  ' Enough of them run now: open the peer port between them. If they stay apart, list the one that is furthest behind there.';

function gentlerWay(cluster: Cluster): Finding[] {
  const fix = 'quorate apply repairs it, and loses nothing.';
  if (cluster.quorum)
    return [blocker('quorum-recoverable', null, 'The cluster has quorum, so there is nothing to force', fix)];
  if (!canRegainQuorum(cluster)) return [];
  if (!isQuorumKnown(cluster)) return [quorumUnknown(cluster)];
  const names = survivorsOf(cluster).map((row) => row.name);
  const running = survivorsOf(cluster).filter(({ machine }) => machine.etcd?.running).length >= tally(cluster).needed;
  const message = `${listed(names.sort())} still have their data, and are enough for quorum once they run and reach one another`;
  return [
    blocker(
      'quorum-recoverable',
      null,
      message,
      `${fix} List any that cannot be started under [broken_etcd], and try this again.${running ? STILL_APART : ''}`,
    ),
  ];
}

function withoutASeed(cluster: Cluster): string {
  const voter = managedRows(cluster).find(
    ({ member, machine }) => !member.learner && holdsDataOf(cluster.facts, machine, member),
  );
  const [copy] = lastCopies(cluster);
  const ways = [
    voter && `${voter.name} still has data: to recover from it, put it back under [etcd], and under no other group.`,
    'Restore a backup: quorate apply restore -e snapshot=FILE',
    copy && !voter
      ? `If you have none, first make one from the old data on ${copy.name}: quorate apply backup -e dest=FILE`
      : undefined,
    !copy && !voter ? 'For a new, empty cluster: quorate apply bootstrap' : undefined,
  ];
  return unique(ways).join('\n    ');
}
