/** The product is at fault. Failures of one `kind` are reported together. */
export class Failure extends Error {
  constructor(
    readonly kind: string,
    readonly detail = '',
  ) {
    super(detail ? `${kind}: ${detail}` : kind);
  }
}

/** What happened in one sequence, in words, and how often each kind of thing has happened in all of them. */
export class Story {
  readonly lines: string[] = [];

  constructor(private readonly counts: Record<string, Record<string, number>> = {}) {}

  tell(line: string): void {
    this.lines.push(line);
  }

  count(heading: string, name: string): void {
    this.counts[heading] ??= {};
    this.counts[heading][name] = (this.counts[heading][name] ?? 0) + 1;
  }
}
