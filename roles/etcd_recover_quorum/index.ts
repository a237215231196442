import { knownFaults } from '../../src/model/checks/versions.js';
import { hasAddress } from '../../src/model/cluster/address.js';
import { type Cluster, managedRows, tally } from '../../src/model/cluster/cluster.js';
import { rebuildOf } from '../../src/model/cluster/membership.js';
import { hostOf } from '../../src/model/facts/urls.js';
import { blocker, type Finding } from '../../src/model/plan.js';
import { listed } from '../../src/model/words.js';
import { record } from '../../src/procedures/intents.js';
import { byProgress, notOursToFence, riskUnfenced } from '../../src/procedures/rebuild/fence.js';
import { snapshotOn } from '../../src/procedures/snapshot.js';
import { borrowBinary } from '../../src/steps/borrow-binary.js';
import type { Role } from '../role.js';

/** Begins a forced cluster from the most advanced survivor. `etcd_rebuild` goes on. */
export const etcdRecoverQuorum: Role = {
  name: 'etcd_recover_quorum',
  once: () => true,
  tolerant: true,

  plan(draft) {
    const { cluster } = draft;
    if (rebuildOf(cluster.facts)) return;
    const survivors = byProgress(managedRows(cluster).filter((row) => row.verdict !== 'joining' && !row.host.broken));
    const seed = survivors.find((row) => row.host.wanted);
    const none = blocker(
      null,
      'No wanted host that can be reached has the data of a member',
      'Restore a backup: quorate apply restore -e snapshot=FILE',
    );
    if (draft.report(...notOursToFence(cluster), ...gentlerWay(cluster, survivors), ...(seed ? [] : [none])) || !seed)
      return;
    const host = seed.name;
    if (!seed.site.etcd?.binary && !seed.site.etcd?.running) {
      draft.report(
        blocker(
          host,
          'Its etcd is in a container that is not running, so there is no program to force a cluster with',
          `Start it on ${host}, even without quorum.`,
        ),
      );
      return;
    }

    const at = seed.answer?.raftIndex ?? seed.site.appliedIndex;
    const why = `it is the most advanced survivor${at === undefined ? '' : `, at index ${at}`}`;
    const ahead = survivors[0] === seed ? '' : ` (${survivors[0]?.name} is further, but is not wanted)`;
    draft.risk(
      'data-loss',
      host,
      `A new cluster is forced from its data; writes that it had not committed are lost${ahead}`,
      'If the other voters can be brought back, that loses nothing.',
    );
    riskUnfenced(draft);
    draft.report(...knownFaults(cluster.version, 'force-new-cluster'));
    // A survivor that restarts without quorum serves nothing, so each is asked before any is touched.
    for (const row of survivors) snapshotOn(draft, row, 'before any survivor is touched');
    if (!seed.site.etcd.binary) draft.add(borrowBinary, { host }, 'its etcd runs in a container');
    record(
      draft,
      { kind: 'rebuild', job: 'recover-quorum', host, forced: false, peerUrls: seed.member.peerUrls },
      [host],
      why,
    );
  },
};

function gentlerWay(cluster: Cluster, survivors: ReturnType<typeof managedRows>): Finding[] {
  const fix = 'quorate apply repairs it, and loses nothing.';
  if (cluster.quorum) return [blocker(null, 'The cluster has quorum, so there is nothing to force', fix)];
  // A member that has moved gets back in by dialling one that has not.
  const stayed = survivors.some(
    ({ verdict, site, member }) => verdict !== 'moved' || member.peerUrls.some((url) => hasAddress(site, hostOf(url))),
  );
  if (survivors.length < tally(cluster).needed || (!stayed && tally(cluster).voters > 1)) return [];
  const message = `${listed(survivors.map((row) => row.name).sort())} still have their data, and are enough for quorum once they run and reach one another`;
  return [blocker(null, message, `${fix} List any that cannot be started under [broken_etcd], and try this again.`)];
}
