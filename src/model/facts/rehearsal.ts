/** Everything that a rehearsal makes on a host has this in its name: its unit or pod, its configs and its data. */
export const REHEARSAL = 'quorate-rehearsal';

/** Where a rehearsal keeps its own version of a file. Beside the file, it gets the same mounts and SELinux label. */
export function copyPathOf(path: string): string {
  return `${path}.${REHEARSAL}`;
}
