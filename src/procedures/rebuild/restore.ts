import { basename } from 'node:path';
import { withinReach } from '../../model/checks/health.js';
import { mountedWal } from '../../model/checks/joiner.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { hostRows } from '../../model/cluster/cluster.js';
import { dataOf, isPackageDefault } from '../../model/cluster/data.js';
import { QuorateError } from '../../model/errors.js';
import { clusterOfBackup } from '../../model/facts/backup-name.js';
import type { SnapshotFile } from '../../model/facts/facts.js';
import { etcdOn, hostFacts } from '../../model/facts/facts.js';
import { FRESH_TLS } from '../../model/facts/fresh-layout.js';
import { dataDirOf } from '../../model/facts/settings.js';
import type { Finding } from '../../model/plan.js';
import { blocker, warning } from '../../model/plan.js';
import { has } from '../../model/releases/lookup.js';
import { FEATURES } from '../../model/releases/table.js';
import { memberDaemon } from '../../model/tls/daemons.js';
import { listed, size } from '../../model/words.js';
import { RESTORE_TOOL, unpackSnapshot } from '../../steps/unpack-snapshot.js';
import type { Draft } from '../draft.js';
import { clearOn } from '../intents.js';
import { ensureSnapshot } from '../snapshot.js';
import { notOursToFence } from './fence.js';
import { establishedFirst, stageFreshMember } from './fresh-member.js';
import { rehearseRebuild } from './rehearse.js';
import { rebuildUnderWay, recordRebuild } from './state.js';

const CAN_RESTORE = `${RESTORE_TOOL} --help`;
const CAN_BUMP = `${CAN_RESTORE} 2>&1 | grep -q bump-revision`;
/** What discovery must ask each host before a restore is planned. */
export const RESTORE_CHECKS = [CAN_RESTORE, CAN_BUMP];
/** For the WAL that unpacking makes beside the database. */
const SPARE_BYTES = 200e6;

/** Unpacks the snapshot on one host, before any member is touched. */
export function beginRestore(draft: Draft): void {
  const { cluster } = draft;
  const snapshot = cluster.facts.operator?.snapshot;
  if (!snapshot) {
    const fix = 'Pass -e snapshot=FILE. With --facts, pass it to `quorate facts` too.';
    throw new QuorateError('restore needs a snapshot', fix);
  }
  if (snapshot.problem) {
    const fix = 'Fetch it again, or use an earlier backup.';
    draft.report(blocker('snapshot-refused', null, `${snapshot.path} is refused: ${snapshot.problem}`, fix));
    return;
  }
  const earlier = rebuildUnderWay(cluster)?.intent;
  // Restoring it a second time would lose what has been written since the first.
  if (earlier?.job === 'restore' && earlier.snapshot === snapshot.sha256) return;
  if (draft.report(...notOursToFence(cluster))) return;

  const origin = clusterOfBackup(basename(snapshot.path));
  if (origin && cluster.id && origin !== cluster.id) {
    const message = `By its name, the snapshot is of cluster ${origin}, and this is cluster ${cluster.id}`;
    const fix =
      'Check that it is the right file. A cluster gets a new ID at each restore, so an older backup of its own has another.';
    draft.report(warning('snapshot-of-other-cluster', null, message, fix));
  }

  ensureSnapshot(draft, BEFORE_RESTORE);
  const seed = chooseSeed(draft);
  if (!seed || draft.report(...objectionsToSeed(draft.cluster, seed, snapshot))) return;
  const { host, bump } = seed;
  if (!bump) {
    const message = `This etcd cannot bump the revision (${listed(FEATURES['bump-revision'])} can), so watchers would miss writes; the clients in the inventory are restarted`;
    draft.report(warning('client-restart-needed', host, message, 'Restart every other client afterwards.'));
  }
  if (cluster.desired.vars.etcd_cluster_id) {
    const fix = 'Afterwards, set etcd_cluster_id to the one that the recap shows.';
    draft.report(warning('new-cluster-id', null, 'The restored cluster will have a new ID', fix));
  }
  rehearseRebuild(draft, host, { keepsData: false });
  const reason = 'the playbook asks for a restore';
  // An earlier intent on the seed would vouch for this snapshot, which it was not written for.
  for (const { holder, intent } of draft.cluster.held)
    if (holder === host && intent.kind === 'rebuild') clearOn(draft, intent, [host], 'this restore takes its place');
  draft.add(unpackSnapshot, { host, snapshot, bump }, reason);
  const was = dataOf(draft.cluster.facts, hostFacts(draft.cluster.facts, host))?.clusterId ?? null;
  const restore = { was, snapshot: snapshot.sha256, file: snapshot.path, bumped: bump };
  recordRebuild(draft, { job: 'restore', host, ...restore }, reason);
}

export const BEFORE_RESTORE = 'before the restore, so that it can be undone';

interface Seed {
  host: string;
  /** It has the tool that unpacks a snapshot. */
  restores: boolean;
  /** That tool can bump the revision. */
  bump: boolean;
}

/** A host that is set up as a member and has the best tool. If all are blank, one is set up first. */
function chooseSeed(draft: Draft): Seed | undefined {
  const { facts } = draft.cluster;
  const asItIs = (host: string): Seed => {
    const { checks } = hostFacts(facts, host);
    return { host, restores: checks[CAN_RESTORE] === true, bump: checks[CAN_BUMP] === true };
  };
  const merits = (row: HostRow): boolean[] => [
    hasTlsFiles(row),
    asItIs(row.name).restores,
    asItIs(row.name).bump,
    row.up,
  ];
  const rank = (row: HostRow): number => merits(row).reduce((sum, merit) => 2 * sum + Number(merit), 0);
  const reachable = hostRows(draft.cluster).filter(({ host, machine }) => host.wanted && !machine.unreachable);
  const rows = establishedFirst(reachable).sort((a, b) => rank(b) - rank(a));
  // An interrupted run may have written quorate's own layout, and not yet its certificates.
  const halfMade = (row: HostRow): boolean =>
    !hasTlsFiles(row) &&
    row.machine.etcd?.settings['cert-file'] === FRESH_TLS['cert-file'] &&
    !dataOf(facts, row.machine);
  const installed = rows.find((row) => row.machine.etcd && !isPackageDefault(facts, row.machine) && !halfMade(row));
  if (installed) return asItIs(installed.name);
  if (rows.length === 0) {
    const wanted = hostRows(draft.cluster).filter(({ host }) => host.wanted);
    const fix = 'Bring one back, or list a new host under [etcd] in its place.';
    draft.report(
      ...wanted.flatMap(({ machine }) => withinReach(machine)),
      blocker('host-unreachable', null, 'No wanted host can be reached', fix),
    );
    return undefined;
  }
  const host = stageFreshMember(draft, rows, false);
  if (!host) return undefined;
  const archive = facts.operator?.archive;
  if (!archive) return asItIs(host);
  // The host could not be asked about tools that the plan is yet to install.
  const restores =
    archive.entries[has(archive.version, 'restore-needs-etcdutl') ? 'etcdutl' : 'etcdctl'] ?? archive.entries.etcdutl;
  return restores ? { host, restores: true, bump: has(archive.version, 'bump-revision') } : asItIs(host);
}

function hasTlsFiles({ machine }: HostRow): boolean {
  const { trustFiles, leaves } = memberDaemon(machine);
  return [...trustFiles, ...leaves.flatMap(({ cert, key }) => [cert, key])].every((path) => machine.pki[path]);
}

function objectionsToSeed({ facts }: Cluster, { host, restores }: Seed, snapshot: SnapshotFile): Finding[] {
  const { settings } = etcdOn(facts, host);
  const free = hostFacts(facts, host).disks[dataDirOf(settings)]?.freeBytes ?? Number.POSITIVE_INFINITY;
  const needed = 2 * snapshot.bytes + SPARE_BYTES;
  const findings: Finding[] = [];
  if (!restores) {
    const fix = `Put the one from etcd's release archive in /usr/local/bin on ${host}.`;
    findings.push(
      blocker('binary-missing', host, 'A restore needs etcdutl (before 3.5: etcdctl), and no member host has it', fix),
    );
  }
  if (free < needed) {
    const message = `${dataDirOf(settings)} has ${size(free)} free, and the restore needs ${size(needed)}`;
    findings.push(blocker('disk-full', host, message, `Free disk space on ${host}.`));
  }
  return [...findings, ...mountedWal(hostFacts(facts, host), settings)];
}
