import { flush } from './flush.js';
import { sh } from './quote.js';

export interface Attributes {
  /** `user:group`. */
  owner?: string;
  /** Octal, as chmod takes it. A new file gets 0644. */
  mode?: string;
}

/**
 * The shell functions behind atomic writes. File N is staged beside its target $tN as $sN, which is a dot-file because
 * the kubelet runs every other file in a static pod directory. $sN is emptied when there is nothing to rename.
 */
const FUNCTIONS = `set -e
umask 022
count=0 all= now= synced=
fail() { printf '%s\\n' "$1" >&2; exit 1; }
load() { eval "given=\\$g$1 target=\\$t$1 staged=\\$s$1 owner=\\$o$1 mode=\\$m$1"; }
discard() { while [ "$count" -gt 0 ]; do load "$count"; [ -z "$staged" ] || rm -f -- "$staged"; count=$((count - 1)); done; }
trap discard EXIT
trap 'exit 1' HUP INT TERM PIPE
holds() { [ "$(sha256sum <"$1")" = "$2  -" ]; }
own() { [ -z "$owner" ] || chown -- "$owner" "$1"; [ -z "$mode" ] || chmod -- "$mode" "$1"; }
stage() {
  [ -d "\${1%/*}" ] || mkdir -p -- "$(dirname -- "$1")"
  target=$(readlink -f -- "$1") || fail "$1 is a link that leads nowhere"
  [ -f "$target" ] || [ ! -e "$target" ] || fail "$1 is not a regular file"
  staged=$(mktemp "\${target%/*}/.quorate-new.XXXXXX")
  count=$((count + 1))
  all="$all $count"
  eval "g$count=\\$1 t$count=\\$target s$count=\\$staged o$count=\\$2 m$count=\\$3"
  owner=$2 mode=\${3:-644}
  if [ -e "$target" ]; then
    owner=\${2:-$(stat -c %u:%g "$target")} mode=\${3:-$(stat -c %a "$target")}
    # For the SELinux context and ACLs.
    cp -a --attributes-only "$target" "$staged" 2>/dev/null || :
  fi
  own "$staged"
}
verify() {
  holds "$staged" "$1" || fail "$target did not arrive whole, and was left as it was"
  if [ -f "$target" ] && holds "$target" "$1"; then rm -f "$staged"; eval "s$count="; fi
}
back_up() {
  name=\${target##*/}
  case "$given $target" in */manifests/* | */node/pods/*) name=.$name ;; esac
  now=\${now:-$(date -u +%Y%m%dT%H%M%S)}
  first=\${target%/*}/$name.quorate-$now
  copy=$first n=0
  while [ -e "$copy" ]; do n=$((n + 1)); copy=$first.$n; done
  ln "$target" "$copy" 2>/dev/null || cp -p "$target" "$copy"
  printf '%s\\0%s\\0' "$1" "$copy"
}
commit() {
  for i in $all; do load "$i"; if [ "$1" = true ] && [ -n "$staged" ] && [ -e "$target" ]; then back_up "$i"; fi; done
  # No signal may stop the renames halfway: a new key beside its old certificate would break TLS.
  trap '' HUP INT TERM PIPE
  for i in $all; do load "$i"; [ -z "$staged" ] || mv -f "$staged" "$target"; done
  count=0
  for i in $all; do
    load "$i"
    if [ -z "$staged" ]; then own "$target"; elif [ "$synced" != "\${target%/*}/" ]; then synced=\${target%/*}/; ${flush('"$synced"')}; fi
  done
}
`;

function stage(path: string, { owner = '', mode = '' }: Attributes): string {
  return sh`stage ${path} ${owner} ${mode}\n`;
}

/** Installs files whose contents follow one another on standard input. */
export function filesScript(
  files: (Attributes & { path: string; bytes: number; sha256: string })[],
  backup: boolean,
): string {
  const steps = files.map((file) => {
    const read = `dd of="$staged" bs=${file.bytes} count=1 iflag=fullblock conv=fsync status=none\n`;
    return `${stage(file.path, file)}${file.bytes > 0 ? read : ''}verify ${file.sha256}\n`;
  });
  return `${FUNCTIONS}${steps.join('')}commit ${backup}`;
}

/** Installs one file from standard input, whose last 64 bytes are the SHA-256 of the rest, in hex. */
export function streamScript(path: string, attributes: Attributes, backup: boolean): string {
  return `${FUNCTIONS}${stage(path, attributes)}dd of="$staged" bs=1M status=none
sum=$(tail -c 64 "$staged")
truncate -s -64 "$staged"
dd if=/dev/null of="$staged" conv=notrunc,fsync status=none
verify "$sum"
commit ${backup}`;
}

/** The dated copy of the file at `index`, from the output of either script. */
export function backupOf(output: string, index: number): { backup?: string } {
  const fields = output.split('\0');
  const at = fields.indexOf(String(index + 1));
  return at < 0 ? {} : { backup: fields[at + 1] };
}
