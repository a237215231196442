import { walDirOf } from '../../model/facts/paths.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { count } from '../../model/words.js';
import { type Check, type ObservedMember, runningMembers, runningSettings } from '../examination.js';
import { duration } from '../figures.js';
import { type DoctorFinding, hasCause, type Severity } from '../finding.js';
import { LOG_MINUTES } from '../measure/log.js';
import { growth, latest, type Timing, timing } from '../measure/metrics.js';

const WAL = 'etcd_disk_wal_fsync_duration_seconds';
const BACKEND = 'etcd_disk_backend_commit_duration_seconds';
const COMMITTED = 'etcd_server_proposals_committed_total';

/**
 * etcd's own advice is for the 99th percentile: 10 ms for the WAL, and 25 ms for the database. A few seconds hold too
 * few syncs for a percentile, so these are for the mean, and are far enough above that to pass a busy, sound disk.
 */
const WAL_MS = 50;
const BACKEND_MS = 250;
const CRITICAL_MS = 500;
/** One or two syncs may be slow by chance. */
const LEAST_SYNCS = 3;

type Sign = { severity: Severity; message: string; evidence: string };

export const slowDisk: Check = (examination, found) => {
  const members = runningMembers(examination);
  const committed = Math.max(0, ...members.map(({ observed }) => growth(observed.metrics, COMMITTED) ?? 0));
  // A process that is paused in the middle of a sync counts the pause as the disk's.
  return members
    .filter(({ name }) => !hasCause(found, name, 'slow-member'))
    .flatMap((member): DoctorFinding[] => {
      const sign = slowNow(member) ?? hung(member, committed) ?? slowBefore(member);
      if (!sign) return [];
      const settings = runningSettings(member.etcd);
      const place = walDirOf(settings) ?? dataDirOf(settings);
      const fix = `Stop whatever else writes to the disk of ${place} on ${member.name}, or give etcd an SSD of its own. In a cloud, look at the volume's limit on IOPS.`;
      return [{ code: 'slow-disk', host: member.name, ...sign, fix }];
    });
};

function slowNow({ observed: { metrics } }: ObservedMember): Sign | undefined {
  const judge = (what: string, time: Timing | undefined, limitMs: number): Sign | undefined => {
    if (!time || time.meanMs < limitMs) return undefined;
    // A disk can be so slow that few syncs fit into the window.
    if (time.count < LEAST_SYNCS && time.meanMs < CRITICAL_MS * 2) return undefined;
    return {
      severity: time.meanMs >= CRITICAL_MS ? 'critical' : 'warning',
      message: 'Its disk is too slow for etcd',
      evidence: `${count(time.count, what)} took ${duration(time.meanMs)} on average (threshold ${duration(limitMs)})`,
    };
  };
  return (
    judge('WAL sync', timing(growth, metrics, WAL), WAL_MS) ??
    judge('database commit', timing(growth, metrics, BACKEND), BACKEND_MS)
  );
}

/** A sync is counted when it ends, so a disk that has stopped altogether shows as no syncs at all. */
function hung({ observed: { metrics } }: ObservedMember, committed: number): Sign | undefined {
  const receives = (growth(metrics, 'etcd_network_peer_received_bytes_total') ?? 0) > 0;
  const waits = (latest(metrics, 'etcd_server_proposals_pending') ?? 0) > 0;
  const stuck = growth(metrics, `${WAL}_count`) === 0 && latest(metrics, 'etcd_server_has_leader') === 1;
  if (!stuck || committed < LEAST_SYNCS || !(receives || waits)) return undefined;
  return {
    severity: 'critical',
    message: 'Its disk seems to hang',
    evidence: `it has a leader and finished 0 WAL syncs while the others committed ${committed} entries (threshold 1 sync)`,
  };
}

/** Where the window shows a sound disk, this is only history. Where it had no writes, this is all there is to go by. */
function slowBefore({ observed: { metrics, log } }: ObservedMember): Sign | undefined {
  const soundNow = (growth(metrics, `${WAL}_count`) ?? 0) >= LEAST_SYNCS;
  const sinceStart = timing(latest, metrics, WAL);
  const sign = (evidence: string): Sign =>
    soundNow
      ? { severity: 'info', message: 'Its disk was slow, and is not now', evidence }
      : { severity: 'warning', message: 'Its disk has been slow, and had too few writes to measure now', evidence };
  if (log && log.slowSyncs >= LEAST_SYNCS)
    return sign(
      `${log.slowSyncs} WAL syncs took over 1 s in the last ${LOG_MINUTES} minutes (threshold ${LEAST_SYNCS})`,
    );
  if (!sinceStart || sinceStart.count < LEAST_SYNCS || sinceStart.meanMs < WAL_MS) return undefined;
  return sign(
    `since etcd started, WAL syncs took ${duration(sinceStart.meanMs)} on average (threshold ${duration(WAL_MS)})`,
  );
}
