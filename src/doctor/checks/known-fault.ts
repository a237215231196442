import { atLeast, compareVersions, minorOf } from '../../model/facts/version.js';
import { faultsOf, seriesOf } from '../../model/releases/lookup.js';
import { count, unique } from '../../model/words.js';
import { type Check, fixFor } from '../examination.js';
import type { DoctorFinding } from '../finding.js';

/** Most releases have some fault, so it is a warning only where etcd's maintainers advise against running one. */
export const knownFault: Check = ({ cluster }) =>
  cluster.rows.flatMap(({ host, answer }): DoctorFinding[] => {
    const series = answer && seriesOf(answer.version);
    if (!answer || !series) return [];
    const { version } = answer;
    // A fault that only a later minor version mends is no reason to call an up-to-date member out.
    const faults = faultsOf(version).filter(({ patched }) => patched);
    if (faults.length === 0 && !series.ended) return [];
    const unfit = series.leastForProduction !== undefined && !atLeast(version, series.leastForProduction);
    const lastFix = faults
      .map(({ fixedIn }) => fixedIn)
      .sort(compareVersions)
      .at(-1);
    const evidence = unique([
      unfit
        ? `${version} (threshold ${series.leastForProduction}, the least that is advised for production)`
        : undefined,
      lastFix && `${count(faults.length, 'fault')} in ${version} (none of them from ${lastFix} on)`,
      ...faults.filter(({ kind }) => kind === 'data').map(({ what }) => `it ${what}`),
      series.ended ? `${minorOf(version)} gets no more fixes` : undefined,
    ]);
    const target = lastFix ? `${series.newest} or later` : 'the next minor version';
    return [
      {
        code: 'known-fault',
        severity: unfit ? 'warning' : 'info',
        host: host?.name ?? null,
        message: `etcd ${version} ${faults.length > 0 ? 'has known faults' : 'is no longer maintained'}`,
        evidence: evidence.join('; '),
        fix: fixFor(cluster, 'upgrade', `Upgrade to ${target}: quorate apply upgrade -e etcd_archive=FILE`),
      },
    ];
  });
