import { type HostRow, rowOf } from '../../model/cluster/cluster.js';
import type { Finding } from '../../model/plan.js';
import { changeSettings } from '../../steps/change-settings.js';
import { moveData } from '../../steps/move-data.js';
import type { Draft } from '../draft.js';
import { repairMembers } from '../repair/repair.js';
import { inRestartOrder } from '../restart.js';
import { identityDifferences, moveEdit, moveFindings, newDataDirOf, objectionsToRename, renaming } from './identity.js';
import { ownerOfSettings } from './installers.js';
import { checkDeclared, declaredFor, dueFor, membersToConfigure, prepareRestart } from './settings.js';

/** Gives each member its data directory, its name and its settings, with one restart. */
export function reconfigureMembers(draft: Draft, hosts: string[]): void {
  const members = (): HostRow[] => membersToConfigure(draft.cluster, hosts);
  if (draft.report(...members().flatMap((row) => findingsOn(draft, row)))) return;
  // A member whose disk is full cannot start until its data has moved.
  for (const row of members().filter(({ verdict }) => verdict === 'stopped')) {
    const to = newDataDirOf(row);
    if (!to) continue;
    draft.report(...ownerOfSettings(draft.cluster, row.name));
    draft.add(moveData, { host: row.name, ...moveEdit(row, to, {}) }, identityDifferences(row).join('; '));
  }
  repairMembers(draft, { hosts });
  for (const host of inRestartOrder(draft, members())) reconfigure(draft, rowOf(draft.cluster, host));
}

function findingsOn({ cluster }: Draft, row: HostRow): Finding[] {
  const to = newDataDirOf(row);
  return [...checkDeclared(cluster, row), ...objectionsToRename(cluster, row), ...(to ? moveFindings(row, to) : [])];
}

function reconfigure(draft: Draft, row: HostRow): void {
  const host = row.name;
  const due = dueFor(row, declaredFor(row));
  const reasons = [...identityDifferences(row), ...(due ? [due.reason] : [])];
  const changes = { ...due?.changes, ...renaming(row) };
  // A repair may have brought this member in sight only now.
  if (reasons.length === 0 || draft.report(...findingsOn(draft, row)) || !prepareRestart(draft, host, changes)) return;
  const to = newDataDirOf(row);
  if (to) draft.add(moveData, { host, ...moveEdit(row, to, changes) }, reasons.join('; '));
  else draft.add(changeSettings, { host, changes }, reasons.join('; '));
  // A move leaves a member stopped that was down before it.
  if (to && !row.up) repairMembers(draft, { hosts: [host] });
}
