import { hasWholeTlsFiles } from '../../model/checks/files.js';
import { lateFaults } from '../../model/checks/late-faults.js';
import { blueprintFor } from '../../model/cluster/blueprint.js';
import { type Cluster, type HostRow, hostRows, rowOf } from '../../model/cluster/cluster.js';
import { dataOf } from '../../model/cluster/data.js';
import type { Disk } from '../../model/facts/facts.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { blocker } from '../../model/plan.js';
import { rehearseMember } from '../../steps/rehearse-member.js';
import type { Draft } from '../draft.js';
import { joinerEdit } from '../join/edit.js';

const BEFORE_THE_FENCE = 'before the fence';

/**
 * Shows, before any member is stopped, that the seed will start, and so will the members that are to join it. Files
 * that the rest of the plan is yet to make cannot be tried, and no peer is asked, as the new cluster has none yet.
 */
export function rehearseRebuild(draft: Draft, seed: string, { keepsData }: { keepsData: boolean }): void {
  const { cluster } = draft;
  const holders = hostRows(cluster).filter(({ machine, foreign }) => !foreign && dataOf(cluster.facts, machine));
  if (holders.length === 0) return;
  const reason = 'it must be able to start before any member is stopped';
  const common = { from: seed, alone: true, proves: BEFORE_THE_FENCE };
  const isDue = ({ machine }: HostRow): boolean =>
    machine.rehearsed !== BEFORE_THE_FENCE && hasWholeTlsFiles(cluster.facts, machine);

  const own = rowOf(cluster, seed);
  for (const fault of own.machine.etcd ? lateFaults(own.machine, own.machine.etcd) : []) {
    const fix = `Mend the config on ${seed}, and run the same command again.`;
    draft.report(blocker('config-damaged', seed, `It would not start again: ${fault}`, fix));
  }
  // A seed that has moved will start at its new address, and cannot listen on the old one.
  const { renames = {}, changes = {} } = own.relocation ?? {};
  if (isDue(own) && (diskOf(own)?.used || diskOf(own)?.unpacked))
    draft.add(rehearseMember, { ...common, host: seed, renames, changes, keepsData }, reason);

  for (const row of holders.filter((each) => each.name !== seed && each.host.wanted && isDue(each))) {
    const blueprint = blueprintFor(withOnlyMember(cluster, seed), row);
    const { etcd } = row.machine;
    if (!blueprint || !etcd || !diskOf(row)?.used) continue;
    const { layout, settings } = blueprint;
    const paths = Object.keys(settings).filter((name) => /-(file|dir)$|^log-outputs$/.test(name));
    const isSetUpAlike =
      etcd.user === layout.user &&
      etcd.binary === layout.binary &&
      (!layout.binary || layout.binary in row.machine.programs) &&
      paths.every((name) => etcd.settings[name] === settings[name]);
    if (isSetUpAlike)
      draft.add(rehearseMember, { ...common, host: row.name, ...joinerEdit(cluster, blueprint) }, reason);
  }
}

function diskOf({ machine: { etcd, disks } }: HostRow): Disk | undefined {
  return etcd && disks[dataDirOf(etcd.settings)];
}

/** The cluster with the seed as the only member that can be a model. */
function withOnlyMember(cluster: Cluster, seed: string): Cluster {
  return { ...cluster, rows: cluster.rows.map((row) => (row.name === seed ? row : { ...row, member: undefined })) };
}
