import { mkdirSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { mask } from '../platforms/mask.js';
import { operatorStateDir } from '../remote/operator.js';

/** A run as JSON lines, with secrets removed. Each line is written at once, so a killed run leaves them all. */
export class RunLog {
  path: string | undefined;
  private file: number | undefined;

  constructor(
    private readonly secrets: string[],
    private readonly echo?: (line: string) => void,
  ) {}

  /** Keeps the log in a file from now on. */
  open(): void {
    const dir = join(operatorStateDir(), 'runs');
    const path = join(dir, `${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}-${process.pid}.jsonl`);
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    this.file = openSync(path, 'a', 0o600);
    this.path = path;
  }

  write(event: string, fields: object): void {
    if (this.file === undefined && !this.echo) return;
    const line = JSON.stringify({ time: new Date().toISOString(), event, ...fields }, (_, value) =>
      typeof value === 'string'
        ? mask(this.secrets.reduce((text, secret) => (secret ? text.replaceAll(secret, '********') : text), value))
        : value,
    );
    this.echo?.(line);
    try {
      if (this.file !== undefined) writeSync(this.file, `${line}\n`);
    } catch {
      // A full disk here is no reason to leave the cluster half changed.
      this.file = undefined;
    }
  }
}
