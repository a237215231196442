import {
  BoltReader,
  BRANCH_PAGE,
  ELEMENT_BYTES,
  MAX_PAGE_BYTES,
  META,
  MIN_PAGE_BYTES,
  PAGE,
} from '../database/bolt.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';

// Fetches single pages of a database from its host. This takes no lock, so etcd may have the file open.

/** The most that is fetched of one page with its overflow pages. */
const MAX_RUN_BYTES = 2 * MAX_PAGE_BYTES;
/** etcd's dozen buckets fill a few pages at most. */
const MAX_ROOT_CHILDREN = 16;

/** A subshell, so that a number in a damaged file which the shell cannot take ends nothing else. */
function withDatabase(path: string, script: string): string {
  return `(
${sh`db=${path}
[ -f "$db" ] || exit
number() { od -An -t "u$2" -j "$1" -N "$2" -- "$db" | tr -d ' '; }
size=$(number ${META.pageSize} 4)
[ "$size" -ge ${MIN_PAGE_BYTES} ] && [ "$size" -le ${MAX_PAGE_BYTES} ] || exit
page() {
  say db-page "$1 $db"
  more=$(number $(($1 * size + ${PAGE.overflow})) 4)
  [ "$more" -lt $((${MAX_RUN_BYTES} / size)) ] && dd if="$db" bs="$size" skip="$1" count=$((more + 1)) | base64
}`}
${script}
) 2>/dev/null`;
}

/**
 * The meta pages, and the tree of buckets under each, which holds the small buckets whole. They are fetched together
 * because a running etcd writes that tree anew at each commit, and soon uses its old pages for something else.
 */
export function headSurvey(path: string): string {
  const script = sh`metas=$(for n in 0 1; do dd if="$db" bs="$size" skip=$n count=1 | head -c ${META.end}; done | base64)
for at in ${META.root} ${META.end + META.root}; do
  root=$(echo "$metas" | base64 -d | od -An -t u8 -j $at -N 8 | tr -d ' ')
  [ -n "$root" ] || break
  page "$root"
  [ "$(number $((root * size + ${PAGE.flags})) 2)" = ${BRANCH_PAGE} ] || continue
  count=$(number $((root * size + ${PAGE.count})) 2)
  [ "$count" -le ${MAX_ROOT_CHILDREN} ] || continue
  od -An -v -t u8 -w${ELEMENT_BYTES} -j $((root * size + ${PAGE.elements})) -N $((count * ${ELEMENT_BYTES})) -- "$db" |
    while read -r key child; do page "$child"; done
done
say db-metas "$db"; echo "$metas"`;
  return withDatabase(path, script);
}

export function pagesSurvey(path: string, ids: number[]): string {
  return withDatabase(path, sh`for id in ${ids}; do page $id; done`);
}

/** A reader of what the survey has fetched of a database so far. */
export function readerOf(survey: Survey, path: string): BoltReader {
  const pages = new Map(survey.all('db-page').map(({ key, text }) => [key, text]));
  return new BoltReader({
    metas: Buffer.from(survey.text('db-metas', path), 'base64'),
    page(id) {
      const text = pages.get(`${id} ${path}`);
      return text === undefined ? undefined : Buffer.from(text, 'base64');
    },
  });
}
