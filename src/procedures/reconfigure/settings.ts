import { quorumFindings } from '../../model/checks/health.js';
import { settingsFindings } from '../../model/checks/settings.js';
import { type Cluster, type HostRow, hostRows, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { present, type Settings } from '../../model/facts/facts.js';
import { blocker, type Finding, isBlocked, warning } from '../../model/plan.js';
import { declaredSettings, differing } from '../../model/settings/declared.js';
import { entryAt, listed } from '../../model/words.js';
import { isAllowedSetting } from '../../platforms/config/allowed.js';
import { memberPlatform } from '../../platforms/index.js';
import { changeSettings } from '../../steps/change-settings.js';
import { editConfig } from '../../steps/edit-config.js';
import { startMember } from '../../steps/start-member.js';
import type { Draft } from '../draft.js';
import { inRestartOrder } from '../restart.js';
import { addTemporaryVoterIfNeeded } from '../temporary-voter/index.js';
import { ownerOfSettings } from './installers.js';

export interface Due {
  changes: Settings;
  reason: string;
}

/** The voters that stay, and whose files and data are in sight. */
export function membersToConfigure(cluster: Cluster, hosts: string[]): HostRow[] {
  return managedRows(cluster).filter(
    ({ name, host, verdict }) =>
      hosts.includes(name) && host.wanted && ['healthy', 'unresponsive', 'stopped'].includes(verdict),
  );
}

/** `settings` will not do, as it also has what only the process still holds. */
export function writtenOn({ name, machine }: HostRow): Settings {
  const etcd = present(machine.etcd, `etcd on ${name}`);
  return memberPlatform(etcd).settingsOf(etcd.files, etcd, machine.hostname ?? name);
}

/** What it takes for a member to have these settings, both in its files and in its process. */
export function dueFor(row: HostRow, wanted: Settings): Due | undefined {
  if (Object.keys(wanted).length === 0) return undefined;
  const { running, liveSettings, settings, configFileNewer } = present(row.machine.etcd, `etcd on ${row.name}`);
  const written = writtenOn(row);
  const inFiles = differing(wanted, written);
  const inProcess = running ? differing(wanted, liveSettings ?? settings) : {};
  // What the files have already keeps its spelling.
  const asWritten = Object.fromEntries(Object.keys(inProcess).map((name) => [name, written[name] ?? '']));
  const changes = { ...asWritten, ...inFiles };
  const has = (some: Settings, names: Settings): string =>
    listed(Object.keys(names).map((name) => (some[name] ? `${name}=${some[name]}` : `no ${name}`)));
  if (Object.keys(inFiles).length > 0) return { changes, reason: `its files have ${has(written, inFiles)}` };
  if (Object.keys(inProcess).length > 0)
    return { changes, reason: `its files are right, but it runs with ${has(liveSettings ?? settings, inProcess)}` };
  return configFileNewer ? { changes, reason: 'its config file was changed after it started' } : undefined;
}

export function declaredFor(row: HostRow): Settings {
  return declaredSettings(row.host, row.machine.etcd);
}

export function checkDeclared(cluster: Cluster, row: HostRow): Finding[] {
  const { etcd, programs } = row.machine;
  const version = entryAt(programs, etcd?.binary) ?? row.answer?.version ?? cluster.version;
  const settings = row.host.vars.etcd_settings ? writtenOn(row) : {};
  return settingsFindings(cluster, { row, layout: etcd, settings, version });
}

/** Starts a member that is stopped. A value in its files may be what keeps it down, so it gets the declared ones first. */
export function startAsDeclared(draft: Draft, host: string, reason: string): void {
  const row = rowOf(draft.cluster, host);
  const due = row.host.wanted ? dueFor(row, declaredFor(row)) : undefined;
  if (due && !isBlocked({ findings: checkDeclared(draft.cluster, row) }))
    draft.add(changeSettings, { host, changes: due.changes }, `${reason}, and ${due.reason}`);
  else draft.add(startMember, { host }, reason);
}

/** For a member that is down and is started by a later step. Its last start may have failed at a value that has since been corrected. */
export function editAsDeclared(draft: Draft, host: string): void {
  const row = rowOf(draft.cluster, host);
  const due = dueFor(row, declaredFor(row));
  if (due && !draft.report(...checkDeclared(draft.cluster, row)))
    draft.add(editConfig, { host, renames: {}, changes: due.changes }, due.reason);
}

/** Gives each member that runs its `etcd_settings`, one at a time and the leader last. */
export function applySettings(draft: Draft, hosts: string[]): void {
  const rows = membersToConfigure(draft.cluster, hosts);
  if (draft.report(...rows.flatMap((row) => checkDeclared(draft.cluster, row)))) return;
  const running = rows.filter(({ machine }) => machine.etcd?.running);
  for (const host of inRestartOrder(draft, running)) {
    const row = rowOf(draft.cluster, host);
    const due = dueFor(row, declaredFor(row));
    if (due && prepareRestart(draft, host, due.changes))
      draft.add(changeSettings, { host, changes: due.changes }, due.reason);
  }
}

/** False without quorum, as nothing would then show whether the member has come back. */
export function prepareRestart(draft: Draft, host: string, changes: Settings): boolean {
  if (draft.report(...quorumFindings(draft.cluster))) return false;
  draft.report(...undeclaredEdits(rowOf(draft.cluster, host), changes), ...ownerOfSettings(draft.cluster, host));
  addTemporaryVoterIfNeeded(draft, host);
  return true;
}

/** An edit by hand that the process has yet to read comes into force with the restart. */
function undeclaredEdits(row: HostRow, changes: Settings): Finding[] {
  const { running, liveSettings, settings } = present(row.machine.etcd, `etcd on ${row.name}`);
  if (!running) return [];
  const [written, live] = [writtenOn(row), liveSettings ?? settings];
  const names = Object.keys(differing(written, live)).filter((name) => isAllowedSetting(name) && !(name in changes));
  if (names.length === 0) return [];
  const message = `Its restart also brings in ${listed(names.map((name) => `${name}=${written[name]}`))}, which is in its files and is not declared`;
  return [warning('setting-pending', row.name, message, 'If that edit is not meant, take it back first.')];
}

/** For members whose files are not quorate's to edit. Nothing is said where the process shows the declared values. */
export function refuseSettings(draft: Draft, hosts: string[], owns: string): void {
  for (const { name, host, machine } of hostRows(draft.cluster).filter((row) => hosts.includes(row.name))) {
    const names = Object.keys(host.vars.etcd_settings ?? {});
    const [declared, settings] = [declaredSettings(host), machine.etcd?.liveSettings ?? machine.etcd?.settings ?? {}];
    const lacking = names.filter((each) => !(each in declared) || each in differing(declared, settings));
    if (lacking.length === 0 || !host.wanted) continue;
    const fix = 'Set that where the platform keeps the settings of its etcd, and take it out of etcd_settings.';
    draft.report(blocker('owned-elsewhere', name, `${owns}, so quorate does not set its ${listed(lacking)}`, fix));
  }
}
