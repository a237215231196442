import leven from 'leven';

/** In a name this long, two slips still leave no doubt of what was meant. */
const LONG_NAME = 12;

/** The name that `written` is most likely a slip for. */
export function nearMiss(written: string, names: string[]): string | undefined {
  const slips = written.length >= LONG_NAME ? 2 : 1;
  const near = names
    .filter((name) => Math.abs(name.length - written.length) <= slips)
    .map((name) => ({ name, distance: leven(written, name) }))
    .filter(({ distance }) => distance <= slips);
  return near.sort((a, b) => a.distance - b.distance)[0]?.name;
}
