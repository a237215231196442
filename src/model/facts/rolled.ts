import { STATE_DIR } from './intent.js';

/** It is no intent: the cluster is sound without the rest of a rolling job, so nothing but the same job reads it. */
export const ROLLED_PATH = `${STATE_DIR}/rolled.json`;

/** A note that a rolling job has done this host. The job's last step deletes the notes, so one is left only by a run that stopped. */
export interface Rolled {
  /** A digest of the command, and of whether the host is rebooted. */
  job: string;
  time: string;
}

/** A note that cannot be read only means that the host is done again. */
export function readRolled(text: string): Rolled | undefined {
  try {
    const { job, time } = JSON.parse(text);
    return typeof job === 'string' && typeof time === 'string' ? { job, time } : undefined;
  } catch {
    return undefined;
  }
}
