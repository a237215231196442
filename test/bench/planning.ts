import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inventoryText, world } from '../support/world.js';

/** Writes the inventory and the facts of five members and this many masters, and gives `work` the arguments of a plan. */
export async function withClients<T>(clients: number, work: (args: string[]) => Promise<T>): Promise<T> {
  const masters = Array.from({ length: clients }, (_, i) => `master-${i + 1}`);
  const { desired, facts } = world({ members: 5, masters });
  // The model's addresses count on past 255.
  const text = JSON.stringify(facts).replace(/192\.0\.2\.(\d{3})/g, (_, n) => `198.18.${n >> 8}.${n & 255}`);
  const dir = mkdtempSync(join(tmpdir(), 'quorate-bench-'));
  writeFileSync(join(dir, 'hosts'), inventoryText(desired));
  writeFileSync(join(dir, 'facts.json'), text);
  try {
    return await work(['plan', 'redeploy-ca', '-i', join(dir, 'hosts'), '--facts', join(dir, 'facts.json')]);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
