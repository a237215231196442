const LEVELS = 2;
/** A longer directory is more likely to be data than a name. */
const LONGEST_PREFIX = 128;

/** The directory of a key, two levels deep at most, such as `/registry/pods/`. It is empty for a key without a slash. */
export function prefixOf(key: string, levels = LEVELS): string {
  let end = levels > 0 && key.startsWith('/') ? 1 : 0;
  for (let level = 0; level < levels; level++) {
    const slash = key.indexOf('/', end);
    if (slash < 0 || slash >= LONGEST_PREFIX) break;
    end = slash + 1;
  }
  return key.slice(0, end);
}
