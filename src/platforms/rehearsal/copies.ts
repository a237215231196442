import type { ConfigFile } from '../../model/facts/facts.js';
import { copyPathOf } from '../../model/facts/rehearsal.js';
import { renamed } from '../../model/words.js';
import { Unrecognised } from '../platform.js';

/** The files that systemd or the kubelet finds by their place, and that nothing else names. */
export function isRoot({ syntax }: ConfigFile): boolean {
  return syntax === 'unit' || syntax === 'manifest';
}

function isNamedIn(files: ConfigFile[], { path }: ConfigFile): boolean {
  return files.some((other) => other.path !== path && renamed(other.text, { [path]: '' }) !== other.text);
}

/**
 * The files with each one that another names moved to its copy's path. A file that is reached in some other way is
 * refused: the rehearsal would read the real one, and so start the real member.
 */
export function pointedAtCopies(files: ConfigFile[], mounted: string[] = []): ConfigFile[] {
  const named = files.filter((file) => !isRoot(file));
  const stray = named.find((file) => !mounted.includes(file.path) && !isNamedIn(files, file));
  if (stray) throw new Unrecognised(`none of its files names ${stray.path} by its whole path`);
  return files.map((file) => {
    // A wrapper may name a program in a container that has the wrapper's own path.
    const others = named.filter(({ path }) => path !== file.path);
    const text = renamed(file.text, Object.fromEntries(others.map(({ path }) => [path, copyPathOf(path)])));
    return { ...file, text, path: isRoot(file) ? file.path : copyPathOf(file.path) };
  });
}
