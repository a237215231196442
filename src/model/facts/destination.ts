// What `-e dest=` may name besides a file.

export const STANDARD_OUTPUT = '-';

export function isDirectoryDest(dest: string): boolean {
  return dest.endsWith('/');
}
