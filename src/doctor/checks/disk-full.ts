import { dataDirOf } from '../../model/facts/settings.js';
import { size } from '../../model/words.js';
import { type Check, observedMembers, runningSettings } from '../examination.js';
import type { DoctorFinding } from '../finding.js';

/** etcd sets aside a file of this size for its WAL whenever it has filled one, and exits if it cannot. */
const WAL_FILE_BYTES = 64_000_000;
/** The five files of the WAL that etcd keeps. */
const WAL_BYTES = 5 * WAL_FILE_BYTES;
/** Defragmenting, or taking a snapshot from the leader, writes a second database beside the first. */
const COPY_FACTOR = 1.2;
const LEAST_INODES = 100;

export const diskFull: Check = (examination) =>
  observedMembers(examination).flatMap(({ name, etcd, machine, answer, observed: { host } }) => {
    const dataDir = dataDirOf(runningSettings(etcd));
    const surveyed = machine.disks[dataDir];
    const disks = (host?.last ?? host?.first)?.disks ?? (surveyed ? [{ path: dataDir, ...surveyed }] : []);
    return disks.flatMap((disk): DoctorFinding[] => {
      const { path, freeBytes } = disk;
      const about = { code: 'disk-full', host: name } as const;
      const never = 'Never delete anything in the data directory or the WAL.';
      if ('freeInodes' in disk && disk.freeInodes !== undefined && disk.freeInodes < LEAST_INODES) {
        const message = `The disk of ${path} has no inodes left, and etcd exits when it cannot make a file`;
        const evidence = `${disk.freeInodes} inodes free (threshold ${LEAST_INODES})`;
        const fix = `Delete other files from that disk on ${name}. ${never}`;
        return [{ ...about, severity: 'critical', message, evidence, fix }];
      }
      const dbBytes = path === dataDir ? (answer?.dbBytes ?? surveyed?.dbBytes ?? 0) : 0;
      const needed = WAL_BYTES + COPY_FACTOR * dbBytes;
      if (freeBytes >= needed) return [];
      const full = freeBytes < WAL_FILE_BYTES;
      return [
        {
          ...about,
          severity: full ? 'critical' : 'warning',
          message: `The disk of ${path} is ${full ? 'full' : 'nearly full'}, and etcd exits when it cannot write`,
          evidence: `${size(freeBytes)} free (threshold ${size(needed)}, for its WAL${dbBytes > 0 ? ' and a second copy of the database' : ''})`,
          fix: `Free ${size(needed - freeBytes)} or more on that disk of ${name}, or enlarge it. ${never}`,
        },
      ];
    });
  });
