import { stamp } from '../words.js';

/** The time, the cluster's ID, and what follows them while the file is being written. */
const OWN_NAME = /^quorate-\d{8}T\d{6}\.\d{3}Z-([0-9a-f]+)\.db(\.\d+\.part)?$/;

export function backupName(time: Date, clusterId: string | undefined): string {
  // A backup of a cluster whose ID is not known may be any cluster's, so its name is none that is ever pruned.
  return `quorate-${stamp(time)}-${clusterId ?? 'unknown'}.db`;
}

/** The ID of the cluster that a file is a backup of, if quorate has named it. */
export function clusterOfBackup(name: string): string | undefined {
  return OWN_NAME.exec(name)?.[1];
}
