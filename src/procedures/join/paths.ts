import { posix } from 'node:path';
import type { Blueprint } from '../../model/cluster/blueprint.js';
import type { Settings } from '../../model/facts/facts.js';
import { logFilesOf, walDirOf } from '../../model/facts/paths.js';

/** etcd makes its WAL's directory itself, by a rename within the parent. It makes no directory for a log. */
function placesOf(settings: Settings): string[] {
  const walDir = walDirOf(settings);
  return [...(walDir ? [posix.dirname(walDir)] : []), ...logFilesOf(settings)];
}

/** What the unit and the settings need besides the data directory, each with its counterpart on the template. */
export function pathsToMake({ layout, settings, renames }: Blueprint): [path: string, like: string][] {
  const theirs = placesOf(layout.settings);
  return [
    ...placesOf(settings).map((path, i): [string, string] => [path, theirs[i] ?? path]),
    ...(layout.paths ?? []).map((path): [string, string] => [renames[path] ?? path, path]),
  ];
}
