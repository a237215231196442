// Data that cannot be located is never taken to be gone.
import type { Advice, HostFacts } from '../facts/facts.js';
import { dataDirOf } from '../facts/settings.js';

/** A disk or a link that hides a data directory, so that a start would make an empty one in its place. */
export function hiddenStorage({ name, disks }: HostFacts): Advice | undefined {
  for (const { missingMount, brokenLink, memberId, dbBytes } of Object.values(disks)) {
    if (memberId && dbBytes) continue;
    if (missingMount)
      return {
        message: `${missingMount} is in /etc/fstab or a mount unit, but is not mounted`,
        fix: `Mount ${missingMount} on ${name}, or take it out of /etc/fstab or remove its mount unit if that disk is gone for good.`,
      };
    if (brokenLink)
      return {
        message: `keeps its data behind ${brokenLink}, a link that leads nowhere`,
        fix: `Mount or put back what ${brokenLink} leads to on ${name}, or remove the link if that data is gone for good.`,
      };
  }
  return undefined;
}

/** For a host on which no data was found: the file that would have said where to look is missing. */
export function lostDirections({ name, etcd }: HostFacts): Advice | undefined {
  if (!etcd?.missingFile) return undefined;
  return {
    message: `lacks ${etcd.missingFile}, which ${etcd.service} requires, so its data cannot be located`,
    fix: `Put ${etcd.missingFile} back on ${name}. If its data is gone for good too, remove ${etcd.service} there.`,
  };
}

/** The member's data is on its host, but a start would not use it. */
export function dataElsewhere({ name, etcd, disks }: HostFacts, memberId: string): Advice | undefined {
  const own = etcd && dataDirOf(etcd.settings);
  const found = Object.keys(disks).find((dir) => disks[dir]?.memberId === memberId);
  if (!own || !found || disks[own]?.memberId === memberId) return undefined;
  return {
    message: `has its data in ${found}, but its settings lead to ${own}`,
    fix: `Set data-dir to ${found} in the config on ${name}, and run again.`,
  };
}

/** Signs of data on a host that shows no member's. With no cluster to ask, they may be all that is left of one. */
export function tracesOfData({ name, disks }: HostFacts): Advice | undefined {
  for (const [dir, { dbBytes, content, memberId, walDir, dataBeside }] of Object.entries(disks)) {
    const otherwise = `To begin anew, move that data away on ${name}.`;
    if (dbBytes && !content && !memberId)
      return {
        message: `has a database in ${dir}, but no WAL in ${walDir ?? `${dir}/member/wal`}`,
        fix: `Put the WAL back, or correct wal-dir. Failing that: quorate apply restore -e snapshot=FILE. ${otherwise}`,
      };
    if (dataBeside)
      return {
        message: `has nothing in ${dir}, but etcd's data in ${dataBeside}`,
        fix: `If that is this member's, set data-dir to ${dataBeside} in its config, or etcd_unit to the unit that uses it. ${otherwise}`,
      };
  }
  return undefined;
}
