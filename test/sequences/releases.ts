// How etcd's releases differ, as far as the sequences go. It is written from etcd's source, and not from quorate's table.
import type { Log, Quorum, Service } from './world.js';

/** The releases that an operator has archives of, one for each minor version. */
export const ARCHIVES = ['3.5.37', '3.6.18', '3.7.1'];

/** 6 of 3.6.18, and of 3.6. */
export function minor(version: string): number {
  return Number(version.split('.')[1]);
}

/** Settings that a cluster of this release is installed with, and that some other release exits on. */
export function settingsOfRelease(version: string): Record<string, string> {
  if (!ARCHIVES.includes(version)) return {};
  return minor(version) < 7
    ? { 'experimental-initial-corrupt-check': 'true', 'experimental-compaction-batch-limit': '700' }
    : { 'feature-gates': 'InitialCorruptCheck=true', 'compaction-batch-limit': '700' };
}

/** Why this release would exit at once on the service's settings and data, if it would. */
export function unfitRelease({ unit, data }: Service, version: string): string | undefined {
  const refuses = (name: string) =>
    minor(version) >= 7
      ? name.startsWith('experimental-')
      : minor(version) < 6 && ['feature-gates', 'compaction-batch-limit'].includes(name);
  if (Object.keys(unit.settings).some((name) => unit.settings[name] && refuses(name))) return 'its settings';
  if (minor(version) >= 7 && data?.replaysV2) return 'its log';
  return data && isOutgrown(version, data.log) ? 'the cluster version' : undefined;
}

export function isOutgrown(version: string, { clusterMinor = 0 }: Log): boolean {
  return minor(version) < clusterMinor;
}

/** Up to 3.5 a member announces itself by a v2 request, which every start replays until a raft snapshot covers it. */
export function noteV2Requests({ services }: Quorum): void {
  const written = services.some(({ process }) => minor(process.version) < 6);
  for (const { data, process } of services)
    data.replaysV2 = written || (data.replaysV2 && process.settings['snapshot-count'] !== '1');
}

/** What the leader changes once it has heard the version of every member. */
export function versionChange({ leader, services }: Quorum): Partial<Log> | undefined {
  const { members, clusterMinor = 0, downgrading } = leader.data.log;
  if (services.length < members.length) return undefined;
  const minors = services.map(({ process }) => minor(process.version));
  if (downgrading) return Math.max(...minors) === clusterMinor ? { downgrading: false } : undefined;
  return Math.min(...minors) > clusterMinor ? { clusterMinor: Math.min(...minors) } : undefined;
}
