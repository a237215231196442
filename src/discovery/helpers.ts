import { posix } from 'node:path';
import { HELPER_FILES } from '../model/facts/helper-files.js';
import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';

/** Where etcd's tools lie on a host whose etcd runs in a container. */
const TOOL_DIRS = ['/usr/local/bin', '/opt/bin'];

/** Which helper files a host has. They are not read, as one may hold a password. `binary` is etcd's program. */
export function helperSurvey(binary: string | undefined): string {
  const dirs = unique([binary && posix.dirname(binary), ...TOOL_DIRS]);
  const paths = HELPER_FILES.flatMap(({ path }) => dirs.map((dir) => posix.resolve(dir, path)));
  return sh`for f in ${unique(paths)}; do [ ! -f "$f" ] || say helper "$f"; done`;
}

export function helpersIn(survey: Survey): string[] | undefined {
  const found = unique(survey.all('helper').map(({ key }) => key)).sort();
  return found.length > 0 ? found : undefined;
}
