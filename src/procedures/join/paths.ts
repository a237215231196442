import { posix } from 'node:path';
import type { Blueprint } from '../../model/cluster/blueprint.js';
import type { Settings } from '../../model/facts/facts.js';
import { logFilesOf, walDirOf } from '../../model/facts/paths.js';

/** etcd makes its WAL's directory itself, by a rename within the parent. */
function walParentOf(settings: Settings): string[] {
  const walDir = walDirOf(settings);
  return walDir ? [posix.dirname(walDir)] : [];
}

/** What the unit and the settings need besides the data directory, each with its counterpart on the template. */
export function pathsToMake({ layout, settings, renames }: Blueprint): [path: string, like: string][] {
  const paired = (placesOf: (settings: Settings) => string[]): [string, string][] =>
    placesOf(settings).map((path, i) => [path, placesOf(layout.settings)[i] ?? path]);
  return [
    ...paired(walParentOf),
    // It makes no directory for a log.
    ...paired(logFilesOf),
    ...(layout.paths ?? []).map((path): [string, string] => [renames[path] ?? path, path]),
  ];
}
