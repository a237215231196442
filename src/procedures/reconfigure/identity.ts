// A member's name and its data directory, where the inventory gives others than it has.

import { posix } from 'node:path';
import { type Cluster, type HostRow, hostRows } from '../../model/cluster/cluster.js';
import { usableName } from '../../model/cluster/member-name.js';
import { present, type Settings } from '../../model/facts/facts.js';
import { pathsOf, walDirOf } from '../../model/facts/paths.js';
import { dataDirOf, initialMembers } from '../../model/facts/settings.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { PLAIN_VALUE } from '../../model/settings/values.js';
import { size } from '../../model/words.js';
import type { ConfigEdit } from '../../platforms/config/edit.js';
import { whyOutOfSight } from '../../platforms/members/data-mount.js';
import { editedFiles } from '../../steps/support/member-config.js';

/** For the WAL files that etcd allocates ahead, and for writes between the plan and the copy. */
const SPARE_BYTES = 100e6;
/** These are emptied at a boot, or are the unit's own. */
const PASSING = /^\/(tmp|var\/tmp|run|var\/run|dev)(\/|$)/;

function settingsOf({ name, machine }: HostRow): Settings {
  return present(machine.etcd, `etcd on ${name}`).settings;
}

function isWithin(path: string, dir: string): boolean {
  return `${path}/`.startsWith(`${dir}/`);
}

export function newNameOf(row: HostRow): string | undefined {
  const wanted = row.host.vars.etcd_member_name;
  // The list has the name of its last start, and the files that of its next.
  const names = [settingsOf(row).name ?? 'default', ...(row.up ? [row.member?.name] : [])];
  return names.every((name) => name === wanted) ? undefined : wanted;
}

export function newDataDirOf(row: HostRow): string | undefined {
  const given = row.host.vars.etcd_data_dir;
  if (!given || row.machine.destination?.same) return undefined;
  const dir = dataDirOf({ 'data-dir': given });
  return posix.normalize(dir) === posix.normalize(dataDirOf(settingsOf(row))) ? undefined : dir;
}

/** What only `reconfigure` changes, in words. */
export function identityDifferences(row: HostRow): string[] {
  const [name, dir] = [newNameOf(row), newDataDirOf(row)];
  const current = [row.member?.name, settingsOf(row).name].find((each) => each !== name) ?? 'default';
  return [
    ...(name ? [`its name is ${current}, and not ${name}`] : []),
    ...(dir ? [`its data is in ${dataDirOf(settingsOf(row))}, and not in ${dir}`] : []),
  ];
}

export function leftToReconfigure(row: HostRow): Finding[] {
  const differences = identityDifferences(row);
  if (differences.length === 0) return [];
  const fix =
    'To change the member: quorate apply reconfigure\n    To keep it as it is, correct etcd_member_name or etcd_data_dir.';
  return [warning('reconfigure-needed', row.name, `It differs from the inventory: ${differences.join('; ')}`, fix)];
}

/** Only its own entry in `initial-cluster` follows, as etcd looks for that one by name. */
export function renaming(row: HostRow): Settings {
  const name = newNameOf(row);
  if (!name) return {};
  const settings = settingsOf(row);
  const entries = initialMembers(settings);
  const follows =
    entries.some((entry) => entry.name === settings.name) && !entries.some((entry) => entry.name === name);
  const list = entries.map((entry) => `${entry.name === settings.name ? name : entry.name}=${entry.url}`).join();
  return { name, ...(follows && { 'initial-cluster': list }) };
}

export function objectionsToRename(cluster: Cluster, row: HostRow): Finding[] {
  const name = newNameOf(row);
  if (!name) return [];
  const another = `Set another etcd_member_name for ${row.name}.`;
  if (!usableName(name))
    return [
      blocker(
        'setting-invalid',
        row.name,
        `Its new name ${name} is not made of letters, digits and \`_.-\` alone`,
        another,
      ),
    ];
  const rival =
    cluster.rows.find((other) => other.name !== row.name && other.member?.name === name) ??
    hostRows(cluster).find(
      ({ name: host, host: { vars, wanted } }) => host !== row.name && wanted && vars.etcd_member_name === name,
    );
  const fix = `${another} With -e, a variable holds for every host. To swap two names, give one member a third name first.`;
  return rival
    ? [
        blocker(
          'member-name-taken',
          row.name,
          `Its new name ${name} ${rival.member?.name === name ? 'is that of the member on' : 'is also the etcd_member_name of'} ${rival.name}`,
          fix,
        ),
      ]
    : [];
}

/**
 * The unit or pod may name the old directory too, to mount it or to allow writes there. Those mentions follow, unless
 * the member goes on using something else in it.
 */
export function moveEdit(row: HostRow, to: string, others: Settings): ConfigEdit {
  const { 'data-dir': _, ...rest } = settingsOf(row);
  const from = dataDirOf(settingsOf(row));
  const files = present(row.machine.etcd, `etcd on ${row.name}`).files.map(({ path }) => path);
  const stillUsed = [...pathsOf(rest), ...files].some((path) => isWithin(path, from));
  const slashed = settingsOf(row)['data-dir'] === `${from}/` && { [`${from}/`]: `${to}/` };
  return { renames: stillUsed ? {} : { [from]: to, ...slashed }, changes: { ...others, 'data-dir': to } };
}

export function moveFindings(row: HostRow, to: string): Finding[] {
  const { name, machine, member } = row;
  const etcd = present(machine.etcd, `etcd on ${name}`);
  const from = dataDirOf(etcd.settings);
  const refusal = (why: string, fix = `Set another etcd_data_dir for ${name}.`): Finding[] => [
    blocker('data-dir-unusable', name, `Its data cannot be moved to ${to}: ${why}`, fix),
  ];
  const walDir = walDirOf(etcd.settings);
  if (!PLAIN_VALUE.test(to) || posix.normalize(to) !== to) return refusal('that path is not a plain one');
  if (PASSING.test(to)) return refusal('that directory may be emptied at any time');
  if (isWithin(to, `${from}/member`) || isWithin(from, `${to}/member`)) return refusal('one would be inside the other');
  if (machine.disks[from]?.memberId !== member?.id || dataDirOf(etcd.liveSettings ?? etcd.settings) !== from)
    return refusal(
      `its files name ${from}, which is not where its data is`,
      `Put data-dir back in the config on ${name}.`,
    );
  if (machine.destination?.dir !== to)
    return refusal('the facts do not show it', 'Gather the facts again, with this inventory.');

  const { disk, neededBytes } = machine.destination;
  if (disk.missingMount)
    return refusal(`${disk.missingMount} is in /etc/fstab or a mount unit, but is not mounted`, `Mount it on ${name}.`);
  // A copy of this member is what a move leaves when it is cut short. It is out of date, and is set aside.
  if (disk.used && !(disk.memberId === member?.id || (walDir && !disk.memberId)))
    return refusal(
      `it holds the data of ${disk.memberId ? `member ${disk.memberId}` : 'some etcd'}`,
      `Move that away on ${name}, or set another etcd_data_dir.`,
    );
  if (disk.freeBytes < neededBytes + SPARE_BYTES) {
    const message = `${to} has ${size(disk.freeBytes)} free, and its data needs ${size(neededBytes + SPARE_BYTES)}`;
    return [blocker('disk-full', name, message, `Free disk space on ${name}, or set another etcd_data_dir.`)];
  }
  if (walDir && isWithin(walDir, `${from}/member`))
    return refusal(
      `its wal-dir ${walDir} lies within the data`,
      `Stop etcd on ${name}, move the WAL elsewhere, and start it.`,
    );
  const hidden = whyOutOfSight(etcd, editedFiles(etcd, machine, moveEdit(row, to, {})), machine.hostname ?? name);
  if (hidden) return refusal(hidden, `Mount ${to} into the container at the same path, and plan again.`);
  const message = `Its WAL has a directory of its own, ${walDir}, and stays there`;
  return walDir ? [warning('wal-stays', name, message, 'Keep that directory when you clear the old disk.')] : [];
}
