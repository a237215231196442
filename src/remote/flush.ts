/**
 * A command that writes these files or directories to the disk. `paths` is shell text.
 *
 * Before coreutils 8.24, `sync` ignores its arguments and writes out every file system, which stalls the members that
 * share the disk. There, dd syncs each path as its standard output, which may be open for reading alone.
 */
export function flush(paths: string): string {
  const byDd = `for flushed in ${paths}; do dd if=/dev/null conv=fsync status=none 1<"$flushed" || exit; done`;
  return `case $(sync --help 2>&1) in *FILE*) sync -- ${paths} ;; *) (${byDd}) ;; esac`;
}
