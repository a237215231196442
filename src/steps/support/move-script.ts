// The scripts by which a member's data moves to another directory on its host.

import { createHash } from 'node:crypto';
import type { Installation } from '../../model/facts/facts.js';
import { memberPlatform } from '../../platforms/index.js';
import type { FileToWrite } from '../../remote/files.js';
import { flush } from '../../remote/flush.js';
import { sh } from '../../remote/quote.js';
import { filesScript } from '../../remote/staging.js';
import { setAsideScript } from '../set-aside-data.js';
import { settleOwed } from './journal.js';

export interface Move {
  etcd: Installation;
  from: string;
  to: string;
  /** What `from`/member is renamed to. */
  aside: string;
  /** The WAL's directory after the move. */
  wal: string;
}

/** Until it is whole, the copy has a name under which no etcd looks for data. */
const PARTIAL = 'quorate-move';
const FAIL = `fail() { printf '%s\\n' "$1" >&2; exit 1; }`;

/** Makes the new directory like the old one. One that is in use for something else is not taken over. */
export function destinationScript({ from, to }: Pick<Move, 'from' | 'to'>): string {
  return `${FAIL}
${sh`from=${from} to=${to}`}
[ ! "$from/member" -ef "$to/member" ] || fail "$to is $from under another name"
[ ! -L "$from/member" ] && ! mountpoint -q -- "$from/member" || fail "$from/member is a link or a mount point, so the old copy could not be set aside"
(umask 022; mkdir -p -- "$to") || exit
if [ -z "$(ls -A -I lost+found -I 'quorate-*' -I 'member.quorate-*' -- "$to/")" ]; then
  chown --reference="$from/" -- "$to/" && chmod --reference="$from/" -- "$to/" || exit
  chcon --reference="$from/" -- "$to/" 2>/dev/null || :
else
  [ "$(stat -L -c %u -- "$to")" = "$(stat -L -c %u -- "$from")" ] || fail "$to holds files of another user than $from: name an empty directory, such as $to/etcd"
fi`;
}

/** Prints a line that stays the same for as long as nothing writes to the WAL. */
function walState(wal: string): string {
  return sh`stat -L -c '%n %s %y' -- ${wal}/*.wal | sha256sum`;
}

/**
 * One script stops the member, copies its data, edits its files and starts it, so that it ends even if quorate is
 * killed. Whenever it fails or the power does, the files lead to whole and current data: the old until they are
 * edited, and the copy from then on. It prints the state of the WAL, and then what `filesScript` prints.
 */
export function moveScript(move: Move, files: FileToWrite[], start: boolean): { script: string; stdin: Buffer } {
  const { etcd, from, to, aside, wal } = move;
  const platform = memberPlatform(etcd);
  const entries = files.map(({ path, data }) => {
    const bytes = Buffer.from(data);
    return { path, data: bytes, bytes: bytes.length, sha256: createHash('sha256').update(bytes).digest('hex') };
  });
  const script = `trap '' HUP PIPE
${FAIL}
${sh`from=${from} to=${to} aside=${aside}`}
copy=$to/${PARTIAL}
state() { stat -L -c '%n %s %y' -- "$from"/member/*/*; }
take_copy() {
  rm -rf -- "$copy" && was=$(state) && cp -a -- "$from/member" "$copy" || exit
  for f in "$copy"/*/* "$copy"/* "$copy"; do ${flush('"$f"')} || exit; done
  [ "$(state)" = "$was" ] && ! { ${platform.alive(etcd)}; } || fail 'something started etcd while its data was being copied'
  ${setAsideScript([to])}
  mv -T -- "$copy" "$to/member" && ${flush('"$to"')} || exit
}
exec 9>/run/${PARTIAL}.lock
flock -n 9 || fail 'an earlier move of its data has not ended'
{ ${platform.stop(etcd)}
} </dev/null || exit
${settleOwed(etcd)}
(take_copy) </dev/null && wal=$(${walState(wal)}) && said=$(mktemp)
code=$?
if [ $code = 0 ]; then
  (${filesScript(entries, true)}) >"$said"
  code=$?
fi
if [ $code = 0 ]; then
  mv -T -- "$from/member" "$aside" && ${flush('"$from"')}
  code=$?
else
  rm -rf -- "$copy"
fi
exec 9>&-
${start ? `{ ${platform.start({ ...etcd, enabled: true })}\n} || code=$?` : ''}
printf '%s\\n' "$wal"
[ -z "$said" ] || { cat -- "$said"; rm -f -- "$said"; }
exit $code`;
  return { script: `wal= said=\n${script}`, stdin: Buffer.concat(entries.map(({ data }) => data)) };
}

/**
 * Stops the member and gives the old data its name back, unless etcd has written to the WAL since the move. It may then
 * have promised its peers entries that the old copy lacks.
 */
export function takeBackScript({ etcd, from, aside, wal }: Move, walWas: string): string {
  const platform = memberPlatform(etcd);
  return `{ ${platform.stop(etcd)}
} || exit
if [ "$(${walState(wal)})" = ${sh`${walWas}`} ]; then
  ${sh`mv -T -- ${aside} ${from}/member && { ` + flush(sh`${from}`)}; } && echo unwritten
else
  ${platform.start({ ...etcd, enabled: true })}
fi`;
}
