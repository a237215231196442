import { posix } from 'node:path';
import { intentPath, MAKE_STATE_DIR, STATE_DIR } from '../../model/facts/intent.js';
import { REHEARSAL } from '../../model/facts/rehearsal.js';
import { sh } from '../../remote/quote.js';
import { REMOVE_CONTAINER, runsContainer } from './container.js';
import { FORGET_POD } from './pod.js';
import type { FileCopy, Rehearsal } from './rehearsal.js';
import { STOP_UNIT } from './unit.js';

/** How etcd ends once it has the member list from a peer, and how if no peer has given one. */
export const LIST_DIFFERS = 'error validating peerURLs';
export const NO_LIST = 'cannot fetch cluster info';

const TURN_SECONDS = 90;
/** A log may reach the journal a moment after its process has ended. */
const LOOKS_AT_THE_LOG = 10;
const LOG_LINES = 200;

/** A rehearsal that outlives its run must end before the next one uses the same names. */
const TAKE_TURN = `exec 9>/run/${REHEARSAL}.lock
flock -w ${TURN_SECONDS} 9 || { echo 'an earlier rehearsal has not ended' >&2; exit 1; }`;

/** Ends a rehearsal and deletes `paths`. They may come from a note on the host, so only a rehearsal's names are taken. */
function sweep(paths: string[], container: boolean): string {
  const own = paths.filter((path) => posix.isAbsolute(path) && posix.basename(path).includes(REHEARSAL));
  return [STOP_UNIT, container ? REMOVE_CONTAINER : ':', sh`rm -rf -- ${own}`, FORGET_POD].join('\n');
}

/** For what a rehearsal has left when its host lost power. */
export function discardScript(paths: string[]): string {
  return `${TAKE_TURN}\n${sweep(paths, true)}\nexec 9>&-`;
}

/**
 * One script does all of a rehearsal, so that it clears up after itself even if quorate is killed. It prints `ended`
 * or `late`, then `opened` if etcd has made its database, and then the log. Files come on standard input, as they may
 * hold secrets. `earlier` is what an interrupted rehearsal has left.
 */
export function rehearsalScript(
  rehearsal: Rehearsal,
  { host, seconds, checks, earlier }: { host: string; seconds: number; checks: string[]; earlier: string[] },
): { script: string; stdin: Buffer } {
  const { files, database, logFiles } = rehearsal;
  // The unit or the manifest is written last, and goes first.
  const paths = [...files.flatMap(({ path }) => [path, unfinished(path)]).reverse(), ...rehearsal.litter];
  const intent = { kind: 'rehearsal', host, paths } as const;
  const note = intentPath(intent);
  const container = files.some(({ text }) => runsContainer(text));
  const script = `trap '' HUP PIPE
${TAKE_TURN}
${earlier.length > 0 ? sweep(earlier, true) : ''}
ended=no mount_points=
finish() {
${sweep(paths, container)}
${sh`rm -f -- $mount_points ${note}; rmdir -- ${posix.dirname(note)} ${STATE_DIR} 2>/dev/null`}
}
trap 'code=$?; finish; exit $code' EXIT
trap 'exit 1' INT TERM
${[...checks, rehearsal.check].join('\n')}
next_file() { read -r data && printf %s "$data" | base64 -d; }
${MAKE_STATE_DIR} && ${sh`mkdir -p ${posix.dirname(note)} && next_file | dd of=${note}.new conv=fsync status=none && mv -f ${note}.new ${note}`} || exit
${files.map(write).join('\n')}
{ ${rehearsal.start}
} || exit
log() { { ${rehearsal.log}
${sh`cat -- /dev/null ${logFiles}`}; } 2>/dev/null | tail -n ${LOG_LINES}; }
deadline=$(($(date +%s) + ${seconds}))
while [ "$(date +%s)" -le $deadline ]; do
  if ${rehearsal.ended}; then ended=yes; break; fi
  # This fails once quorate is gone.
  printf ' ' || exit
  sleep 0.03
done
looks=${LOOKS_AT_THE_LOG}
while :; do
  text=$(log)
  case $text in *'${LIST_DIFFERS}'* | *'${NO_LIST}'*) break ;; esac
  [ $((looks -= 1)) -gt 0 ] || break
  sleep 0.05
done
if [ $ended = yes ]; then echo ended; else echo late; fi
${sh`if [ -e ${database} ]; then echo opened; else echo; fi`}
printf '%s\\n' "$text"`;
  const texts = [`${JSON.stringify({ formatVersion: 1, ...intent })}\n`, ...files.map(({ text }) => text)];
  return { script, stdin: Buffer.from(texts.map((text) => `${Buffer.from(text).toString('base64')}\n`).join('')) };
}

/** A dot-file, which the kubelet passes over. */
function unfinished(path: string): string {
  return posix.join(posix.dirname(path), `.${posix.basename(path)}`);
}

function write({ path, owner, mode }: FileCopy): string {
  const [dir, part] = [posix.dirname(path), unfinished(path)];
  return sh`{ [ -d ${dir} ] || mkdir -p -- ${dir}; } && (umask 077; next_file >${part}) && chown -- ${owner} ${part} && chmod -- ${mode} ${part} && mv -f -- ${part} ${path} || exit`;
}
