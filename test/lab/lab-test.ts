import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Lab, type LabOptions } from './lab.js';
import { LabUnavailable } from './machine.js';

async function saveJournals(lab: Lab): Promise<string> {
  const dir = mkdtempSync(join(tmpdir(), 'quorate-journals-'));
  for (const host of lab.hosts) {
    const { stdout } = await host.trySh('journalctl --no-pager -o short-precise -D /var/log/journal');
    writeFileSync(join(dir, `${host.name}.log`), stdout);
  }
  return dir;
}

/** Runs `body` in a lab of its own, which is destroyed whatever happens. */
export async function withLab<T>(body: (lab: Lab) => Promise<T>, options?: LabOptions): Promise<T> {
  const lab = await Lab.create(options);
  try {
    return await body(lab);
  } catch (error) {
    if (!(error instanceof LabUnavailable)) console.error(`lab: the hosts' journals are in ${await saveJournals(lab)}`);
    throw error;
  } finally {
    await lab.destroy();
  }
}

/** Fails if `work` takes longer. It is not stopped, so the caller must destroy its lab. */
export function withDeadline<T>(work: Promise<T>, timeoutMs: number): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`The test took more than ${timeoutMs} ms`)), timeoutMs);
  });
  return Promise.race([work, deadline]).finally(() => clearTimeout(timer));
}

/** A mocha test that makes its own labs and deadlines. Without a lab it is skipped, or fails under CI=true. */
export function testWithLabs(title: string, body: () => Promise<void>): void {
  it(title, async function () {
    // Mocha's own timeout would leave the lab running beside the next test.
    this.timeout(0);
    try {
      await body();
    } catch (error) {
      if (!(error instanceof LabUnavailable) || process.env.CI === 'true') throw error;
      if (this.test) this.test.title += ` (${error.message})`;
      this.skip();
    }
  });
}

/** A mocha test in a lab of its own. */
export function labTest(
  title: string,
  body: (lab: Lab) => Promise<void>,
  { timeoutMs = 480_000, ...options }: LabOptions & { timeoutMs?: number } = {},
): void {
  testWithLabs(title, () => withLab((lab) => withDeadline(body(lab), timeoutMs), options));
}
