export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

export function listed(items: string[]): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}

export function size(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.round(bytes / 1e3)} kB`;
}

export function unique<T>(items: (T | undefined)[]): T[] {
  return [...new Set(items)].filter((item) => item !== undefined);
}

export function sameSet(a: string[], b: string[]): boolean {
  return a.every((item) => b.includes(item)) && b.every((item) => a.includes(item));
}

/** Replaces whole names, addresses and paths in one pass, so that `10.0.0.1` leaves `10.0.0.10` alone. */
export function renamed(text: string, renames: Record<string, string>): string {
  const olds = Object.keys(renames).sort((a, b) => b.length - a.length);
  if (olds.length === 0) return text;
  const pattern = olds.map((old) => old.replace(/[^\w]/g, '\\$&')).join('|');
  const whole = new RegExp(`(?<![A-Za-z0-9.])(?:${pattern})(?![A-Za-z0-9])`, 'g');
  return text.replace(whole, (old) => renames[old] ?? old);
}

/** The same in a file's name, leaving its directory alone. */
export function renamedFile(path: string, renames: Record<string, string>): string {
  return path.replace(/[^/]+$/, (name) => renamed(name, renames));
}

/** For the name of a file, so that names sort by age. */
export function stamp(time: Date): string {
  return time.toISOString().replace(/[-:]/g, '');
}

/** The entry under a key that may itself be absent, such as the path of an optional setting. */
export function entryAt<V>(entries: Record<string, V>, key: string | undefined): V | undefined {
  return key === undefined ? undefined : entries[key];
}
