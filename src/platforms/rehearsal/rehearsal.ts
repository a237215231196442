import type { ConfigFile, Installation } from '../../model/facts/facts.js';

/** The files that a member would start from, with the settings of a rehearsal in them. */
export interface Draft {
  etcd: Installation;
  files: ConfigFile[];
  hostname: string;
  /** The host's own etcd runs, so the copy must keep out of its way. */
  running: boolean;
  /** Files that the real start reads. The copy exits before it opens some, such as the key for clients. */
  reads: string[];
  /** Paths that the real start writes to and the copy does not. For one that is missing, the directory above counts. */
  writes: string[];
  /** The text of the runc bundle's config.json, if the unit runs one. */
  bundleConfig?: string;
}

export type FileCopy = Pick<ConfigFile, 'path' | 'text' | 'owner' | 'mode'>;

/** How a platform runs the copy of a member. All but `files` and `litter` are shell scripts. */
export interface Runner {
  /** In the order in which they are written. */
  files: FileCopy[];
  /** What it leaves on the host besides those files. */
  litter: string[];
  /** Fails, with a reason on standard error, where the real service could not be started either. */
  check: string;
  start: string;
  /** Succeeds once the process has ended, or will never run. */
  ended: string;
  /** Prints what this one start has logged. */
  log: string;
}

/** All that a host is given for one rehearsal. */
export interface Rehearsal extends Runner {
  /** etcd makes this file once it has read its settings and opened its ports. */
  database: string;
  /** Files that etcd logs to, besides the platform's own log. */
  logFiles: string[];
}
