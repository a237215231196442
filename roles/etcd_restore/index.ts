import { type HostRow, hostRows, managedRows } from '../../src/model/cluster/cluster.js';
import { dataOf, isPackageDefault, rebuildOf } from '../../src/model/cluster/membership.js';
import { QuorateError } from '../../src/model/errors.js';
import { hostFacts, type SnapshotFile } from '../../src/model/facts/facts.js';
import { dataDirOf } from '../../src/model/facts/settings.js';
import { blocker, type Finding, warning } from '../../src/model/plan.js';
import { size } from '../../src/model/words.js';
import { clear, record } from '../../src/procedures/intents.js';
import { notOursToFence, riskUnfenced } from '../../src/procedures/rebuild/fence.js';
import { stageFreshMember } from '../../src/procedures/rebuild/fresh-member.js';
import { ensureSnapshot } from '../../src/procedures/snapshot.js';
import { RESTORE_TOOL, unpackSnapshot } from '../../src/steps/unpack-snapshot.js';
import type { Draft, Role } from '../role.js';

const CAN_RESTORE = `${RESTORE_TOOL} --help`;
const CAN_BUMP = `${CAN_RESTORE} 2>&1 | grep -q bump-revision`;

/** Begins a restore: the snapshot is unpacked on one host before any member is touched. `etcd_rebuild` goes on. */
export const etcdRestore: Role = {
  name: 'etcd_restore',
  once: () => true,
  tolerant: true,
  checks: ({ hosts }) => hosts.flatMap((host) => [CAN_RESTORE, CAN_BUMP].map((command) => ({ host, command }))),

  plan(draft) {
    const { cluster } = draft;
    const snapshot = cluster.facts.operator?.snapshot;
    if (!snapshot)
      throw new QuorateError(
        'restore needs a snapshot',
        'Pass -e snapshot=FILE. With --facts, pass it to `quorate facts` too.',
      );
    if (snapshot.problem) {
      draft.report(
        blocker(null, `${snapshot.path} is refused: ${snapshot.problem}`, 'Fetch it again, or use an earlier backup.'),
      );
      return;
    }
    const earlier = rebuildOf(cluster.facts)?.intent;
    // Restoring it a second time would lose what has been written since the first.
    if (earlier?.job === 'restore' && earlier.snapshot === snapshot.sha256) return;
    if (draft.report(...notOursToFence(cluster))) return;

    const instead = cluster.quorum
      ? 'The cluster has quorum. To mend a single member, use `quorate apply replace -e member=HOST` instead.'
      : 'If a member still has its data, `quorate apply recover-quorum` loses less.';
    draft.risk('data-loss', null, `Every write since ${snapshot.path} was taken is lost`, instead);
    riskUnfenced(draft);
    if (managedRows(cluster).length > 0) ensureSnapshot(draft, 'before the restore, so that it can be undone');
    const host = chooseSeed(draft);
    if (!host || draft.report(...fitToRestore(draft, host, snapshot))) return;
    const site = hostFacts(draft.cluster.facts, host);
    const bump = site.checks[CAN_BUMP] === true;
    if (!bump) {
      const message =
        'This etcd cannot bump the revision (3.4.27 and 3.5.10 can), so watchers would miss writes; the clients in the inventory are restarted';
      draft.report(warning(host, message, 'Restart every other client afterwards.'));
    }
    if (cluster.desired.vars.etcd_cluster_id) {
      draft.report(
        warning(
          null,
          'The restored cluster will have a new ID',
          'Afterwards, set etcd_cluster_id to the one that the recap shows.',
        ),
      );
    }
    if (earlier) clear(draft, earlier, 'this restore takes its place');
    const reason = 'the playbook asks for a restore';
    draft.add(unpackSnapshot, { host, snapshot, bump }, reason);
    const was = dataOf(cluster.facts, site)?.clusterId ?? null;
    record(
      draft,
      { kind: 'rebuild', job: 'restore', host, was, snapshot: snapshot.sha256, bumped: bump },
      [host],
      reason,
    );
  },
};

/** A host that is set up as a member and has the best tool. If all are blank, one is set up first. */
function chooseSeed(draft: Draft): string | undefined {
  const { facts } = draft.cluster;
  const rank = ({ site, up }: HostRow): number =>
    (site.checks[CAN_RESTORE] ? 4 : 0) + (site.checks[CAN_BUMP] ? 2 : 0) + Number(up);
  const rows = hostRows(draft.cluster)
    .filter(({ host, site }) => host.wanted && !site.unreachable)
    .sort((a, b) => rank(b) - rank(a));
  const installed = rows.find(({ site }) => site.etcd && !isPackageDefault(facts, site));
  if (installed) return installed.name;
  if (rows.length === 0) {
    draft.report(blocker(null, 'No wanted host can be reached', 'Run `quorate status` to see why.'));
    return undefined;
  }
  draft.risk(
    'new-ca',
    null,
    'No host is set up for etcd, so the restored cluster gets a new CA',
    'Clients outside the inventory will need its certificates.',
  );
  return stageFreshMember(draft, rows);
}

function fitToRestore({ cluster }: Draft, host: string, snapshot: SnapshotFile): Finding[] {
  const { checks, etcd, disks } = hostFacts(cluster.facts, host);
  const settings = etcd?.settings ?? {};
  const free = disks[dataDirOf(settings)]?.freeBytes ?? Number.POSITIVE_INFINITY;
  const needed = 2 * snapshot.bytes + 200e6;
  const fromArchive = cluster.desired.vars.etcd_archive && !etcd?.enabled && !etcd?.running;
  const problems: [boolean, string, string][] = [
    [
      !checks[CAN_RESTORE] && !fromArchive,
      'A restore needs etcdutl (before 3.5: etcdctl), and no member host has it',
      `Put the one from etcd's release archive in /usr/local/bin on ${host}.`,
    ],
    [
      free < needed,
      `${dataDirOf(settings)} has ${size(free)} free, and the restore needs ${size(needed)}`,
      `Free disk space on ${host}.`,
    ],
    [
      settings['wal-dir'] !== undefined,
      'Its WAL has a directory of its own, which a restore does not support',
      `Take wal-dir out of its config, and stop etcd on ${host}.`,
    ],
  ];
  return problems.filter(([found]) => found).map(([, message, fix]) => blocker(host, message, fix));
}
