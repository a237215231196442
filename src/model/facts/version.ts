function parts(version: string): number[] {
  return (/(\d+)\.(\d+)(?:\.(\d+))?/.exec(version) ?? []).slice(1).map((part) => Number(part ?? 0));
}

export function compareVersions(a: string, b: string): number {
  const other = parts(b);
  return parts(a).reduce((order, part, i) => order || part - (other[i] ?? 0), 0);
}

export function atLeast(version: string | undefined, floor: string): boolean {
  return version !== undefined && compareVersions(version, floor) >= 0;
}

/** `3.5` of `3.5.16`. */
export function minorOf(version: string): string {
  return parts(version).slice(0, 2).join('.');
}

/** By how many minor versions `to` is ahead of `from`. It is negative where `to` is behind. */
export function minorsAhead(to: string, from: string): number {
  const [[major = 0, minor = 0], [otherMajor = 0, otherMinor = 0]] = [parts(to), parts(from)];
  return major === otherMajor ? minor - otherMinor : (major - otherMajor) * Number.POSITIVE_INFINITY;
}

/** `3.6` of `3.5.16` and 1, and `3.4` of `3.5.16` and -1. */
export function minorAfter(version: string, steps: number): string {
  const [major, minor = 0] = parts(version);
  return `${major}.${minor + steps}`;
}
