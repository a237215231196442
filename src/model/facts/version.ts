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

/** 3.3 takes a request for a learner and silently adds a voter, so only the version can tell. */
export function hasLearners(version: string | undefined): boolean {
  return atLeast(version, '3.4');
}

/** Whether this release's tools can restore a snapshot with its revision bumped. */
export function bumpsRevision(version: string): boolean {
  return atLeast(version, minorOf(version) === '3.4' ? '3.4.27' : '3.5.10');
}
