import { posix } from 'node:path';
import type { ConfigFile } from '../../model/facts/facts.js';
import { copyPathOf } from '../../model/facts/rehearsal.js';
import { renamed } from '../../model/words.js';
import { Unrecognised } from '../platform.js';

/** The files that systemd or the kubelet finds by their place, and that nothing else names. */
export function isRoot({ syntax }: ConfigFile): boolean {
  return syntax === 'unit' || syntax === 'manifest';
}

/** What the other files call this one: its path or, where they work that out or give it from a directory, its name. */
function callingOf({ path }: ConfigFile, files: ConfigFile[]): string | undefined {
  const name = posix.basename(path);
  // A name without an ending, such as "etcd", could as well be the program's or the user's.
  return [path, ...(name.includes('.') ? [name] : [])].find((calling) =>
    files.some((other) => other.path !== path && renamed(other.text, { [calling]: '' }) !== other.text),
  );
}

/**
 * The files with each one that another names moved to its copy's path. A file that is reached in some other way is
 * refused, unless its copy is `mounted` over it: the rehearsal would read the real one, and so start the real member.
 */
export function pointedAtCopies(files: ConfigFile[], mounted = false): ConfigFile[] {
  const callings = files.flatMap((file) => {
    const calling = isRoot(file) ? undefined : callingOf(file, files);
    if (!calling && !isRoot(file) && !mounted) throw new Unrecognised(`none of the others names ${file.path}`);
    return calling ? [{ file, calling }] : [];
  });
  return files.map((file) => {
    // A wrapper may name a program in a container that has the wrapper's own path.
    const others = callings.filter((each) => each.file !== file);
    const text = renamed(file.text, Object.fromEntries(others.map(({ calling }) => [calling, copyPathOf(calling)])));
    return { ...file, text, path: isRoot(file) ? file.path : copyPathOf(file.path) };
  });
}
