// Moves the members to the release in `etcd_archive`, one at a time and the leader last.

import { alarmFindings } from '../../model/checks/alarms.js';
import { everyVoterUp, quorumFindings } from '../../model/checks/health.js';
import { type Cluster, type HostRow, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { etcdOn, present, type ReleaseArchive, type Settings } from '../../model/facts/facts.js';
import { minorOf, minorsAhead } from '../../model/facts/version.js';
import { warning } from '../../model/plan.js';
import { carryOver } from '../../model/releases/carry.js';
import { cannotReplay, installedOn, outgrownBy } from '../../model/releases/state.js';
import { usesConfigFile } from '../../model/settings/declared.js';
import { listed } from '../../model/words.js';
import { awaitClusterVersion } from '../../steps/await-cluster-version.js';
import { editConfig } from '../../steps/edit-config.js';
import { installRelease } from '../../steps/install-release.js';
import { usableArchive } from '../archive.js';
import type { Draft } from '../draft.js';
import { inPhase } from '../phases.js';
import { writtenOn } from '../reconfigure/settings.js';
import { inRestartOrder, restartOne } from '../restart.js';
import { ensureSnapshot } from '../snapshot.js';
import { addTemporaryVoterIfNeeded } from '../temporary-voter/index.js';
import { enableDowngradeIfNeeded, endDowngradeIfEnabled } from './downgrade.js';
import { type Direction, findingsOn } from './findings.js';
import { putBackSnapshotCounts, takeRaftSnapshot } from './raft-snapshot.js';

export function changeRelease(draft: Draft, hosts: string[], direction: Direction): void {
  const members = managedRows(draft.cluster).filter((row) => hosts.includes(row.name));
  const archive = usableArchive(draft, members, `${direction} needs a release to install`);
  if (!archive) return;
  const { version } = archive;
  const rows = members.filter(({ answer, machine }) => answer?.version !== version || installedOn(machine) !== version);
  const changesMinor = !allRun(draft.cluster, version);
  if (rows.length > 0) {
    const { cluster } = draft;
    const health = [
      ...quorumFindings(cluster),
      ...everyVoterUp(cluster, `${direction === 'upgrade' ? 'an' : 'a'} ${direction} needs every member`),
      ...alarmFindings(cluster),
    ];
    if (draft.report(...health, ...findingsOn(cluster, rows, version, direction))) return;
    putBackSnapshotCounts(draft);
    ensureSnapshot(draft, `before the ${direction}, to restore if it goes wrong`);
    const order = inRestartOrder(draft, rows);
    // It must join before a downgrade is enabled, and on the release that the members run.
    for (const host of order) addTemporaryVoterIfNeeded(draft, host);
    if (direction === 'downgrade') enableDowngradeIfNeeded(draft, version);
    else if (minorsAhead(version, draft.cluster.version ?? version) > 0)
      endDowngradeIfEnabled(draft, 'the members are to go forward');
    for (const host of order) moveMember(inPhase(draft, `Move ${host} to etcd ${version}`), host, archive);
  }

  const end = inPhase(draft, `Finish the ${direction}`);
  if (!allRun(draft.cluster, version, { butTemporary: true })) return;
  endDowngradeIfEnabled(end, `every member runs ${minorOf(version)}`);
  if (direction === 'upgrade' && changesMinor && allRun(draft.cluster, version))
    end.add(awaitClusterVersion, { host: null, version: minorOf(version) }, 'only then is the upgrade whole');
}

/** Gives the archive's release to members whose own program could no longer start in this cluster. */
export function replaceOutgrownPrograms(draft: Draft, hosts: string[]): void {
  const { cluster } = draft;
  const offered = cluster.facts.operator?.archive?.version;
  const rows = managedRows(cluster).filter(
    ({ name, machine }) => hosts.includes(name) && offered && outgrownBy(cluster, machine) === minorOf(offered),
  );
  const archive = rows.length > 0 && usableArchive(draft, rows, 'A member needs a newer etcd');
  if (!archive) return;
  ensureSnapshot(draft, 'before a member gets another release');
  for (const row of rows) install(draft, row, archive, `its etcd ${installedOn(row.machine)} is too old to start`);
}

function allRun({ rows }: Cluster, version: string, { butTemporary = false } = {}): boolean {
  return rows
    .filter(({ member, verdict }) => member && !(butTemporary && verdict === 'temporary'))
    .every(({ answer }) => answer && minorsAhead(answer.version, version) === 0);
}

function moveMember(draft: Draft, host: string, archive: ReleaseArchive): void {
  const { machine, answer } = rowOf(draft.cluster, host);
  const goesUp = answer !== undefined && minorsAhead(archive.version, answer.version) > 0;
  if (goesUp && cannotReplay(archive.version, machine.stores)) takeRaftSnapshot(draft, host, archive.version);
  const row = rowOf(draft.cluster, host);
  const reason = `it runs ${row.answer?.version}`;
  install(draft, row, archive, reason);
  restartOne(draft, host, reason);
}

/** The programs, and the settings under the names that those know. After each step the member could start. */
function install(draft: Draft, row: HostRow, archive: ReleaseArchive, reason: string): void {
  const { name: host, machine, answer } = row;
  const etcd = etcdOn(draft.cluster.facts, host);
  const to = archive.version;
  const installed = installedOn(machine);
  // A run that was stopped may have carried the settings over to a release that is now given up.
  const givenUp = installed && minorsAhead(installed, to) > 0 ? installed : undefined;
  const from = givenUp ?? answer?.version ?? installed ?? to;
  const { before, after, lost } = carryOver(writtenOn(row), { from, to, inConfigFile: usesConfigFile(etcd) });
  const edit = (changes: Settings): void => {
    if (Object.keys(changes).length > 0)
      draft.add(
        editConfig,
        { host, renames: {}, changes },
        `etcd ${minorOf(to)} does not take the settings as they are`,
      );
  };
  if (lost.length > 0) {
    const message = `etcd ${minorOf(to)} has nothing in place of ${listed(lost)}, so the plan takes that out`;
    draft.report(warning('upgrade-caveat', host, message, 'Make sure that you can do without.'));
  }
  edit(before);
  draft.add(installRelease, { host, archive, path: present(etcd.binary, `etcd program on ${host}`) }, reason);
  edit(after);
}
