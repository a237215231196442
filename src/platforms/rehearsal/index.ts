// A rehearsal starts a copy of a member's unit or pod, which cannot become a member, and leaves the real one alone.

import { posix } from 'node:path';
import type { ConfigFile, Installation, Settings } from '../../model/facts/facts.js';
import { logFilesOf, pathsOf, walDirOf } from '../../model/facts/paths.js';
import { copyPathOf } from '../../model/facts/rehearsal.js';
import { databaseOf } from '../../model/facts/settings.js';
import { unique } from '../../model/words.js';
import { editMemberConfig } from '../config/edit.js';
import { memberPlatform } from '../index.js';
import { podRunner } from './pod.js';
import type { Rehearsal } from './rehearsal.js';
import { rehearsalChanges, type Surroundings, scratchDirOf } from './settings.js';
import { unitRunner, withSpecifiers } from './unit.js';

export interface Casting extends Surroundings {
  hostname: string;
  running: boolean;
  /** The real start will find the member's data, and not an empty directory. */
  hasData: boolean;
  bundleConfig?: string;
}

/** The rehearsal of a start from these files. It throws an Unrecognised if no harmless copy can be made of them. */
export function rehearsalOf(etcd: Installation, given: ConfigFile[], casting: Casting): Rehearsal {
  const { hostname, hasData, bundleConfig, running } = casting;
  const real = given.map((file) =>
    file.syntax === 'unit' ? { ...file, text: withSpecifiers(file.text, etcd, hostname) } : file,
  );
  const settings = memberPlatform(etcd).settingsOf(real, etcd, hostname);
  const logs = unique([...logFilesOf(settings), ...redirectionsIn(real)]);
  const changes = rehearsalChanges(settings, casting);
  const renames = Object.fromEntries(logs.map((path) => [path, copyPathOf(path)]));
  const files = editMemberConfig(real, etcd, hostname, { renames, changes });
  // etcd builds a new WAL beside its directory, and renames it. The rehearsal ends before that.
  const walDir = walDirOf(settings);
  const writes = hasData ? [databaseOf(settings), walDir] : [walDir && posix.dirname(walDir)];
  const draft = {
    etcd,
    files,
    hostname,
    bundleConfig,
    running,
    reads: filesReadBy(settings),
    writes: unique([...writes, ...logFilesOf(settings)]),
  };
  const runner = etcd.platform === 'static-pod' ? podRunner(draft) : unitRunner(draft);
  const sockets = Object.values(changes).flatMap((value) => value.match(/(?<=unixs?:\/\/)\/[^,]+/g) ?? []);
  return {
    ...runner,
    litter: [...runner.litter, scratchDirOf(settings), ...Object.values(renames), ...sockets],
    database: databaseOf({ ...settings, ...changes }),
    logFiles: Object.values(renames),
  };
}

/** The keys, certificates and lists that the settings name. */
function filesReadBy(settings: Settings): string[] {
  const named = Object.entries(settings).filter(([name]) => /(?<!config)-file$|^auth-token$/.test(name));
  return unique(pathsOf(Object.fromEntries(named)));
}

/** The files that systemd or a wrapper sends etcd's output to. */
function redirectionsIn(files: ConfigFile[]): string[] {
  const target =
    /(?<=^[ \t]*Standard(?:Output|Error)=(?:file|append|truncate):|^[^#\n]*>[ \t]*)\/[\w./-]+(?=[\s;&"']|$)/gm;
  return files.flatMap(({ text }) => text.match(target) ?? []).filter((path) => !/^\/(dev|proc|sys)\//.test(path));
}
