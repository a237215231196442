// Measures `quorate snapshot` on generated files of 2 GB: node --import=tsx test/bench/snapshot-memory.ts [SHAPE...]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Change, writeSnapshot } from '../support/snapshot-writer.js';

const LIMIT_MB = 200;
const MAIN = join(import.meta.dirname, '../../dist/src/cli/main.js');
// getrusage's peak is inherited from this process, which holds far more while it writes the file.
const REPORT_PEAK = `data:text/javascript,import { readFileSync } from 'node:fs';
  process.on('exit', () => console.log(',', /VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]));`;

const SHAPES = {
  large: { keys: 1400, bytes: 1_500_000, key: (i: number) => `/blobs/${i}` },
  kubernetes: { keys: 1_000_000, bytes: 1900, key: (i: number) => `/registry/kind-${i % 60}/default/object-${i}` },
  tiny: { keys: 26_000_000, bytes: 8, key: (i: number) => `/sessions/${i}/t` },
};

function* changesOf({ keys, bytes, key }: (typeof SHAPES)['large']): Iterable<Change> {
  const value = Buffer.alloc(bytes, 'v');
  for (let i = 0; i < keys; i++) yield { key: key(i), value };
}

const dir = mkdtempSync('/var/tmp/quorate-snapshot-');
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SHAPES)) {
    const shape = SHAPES[name as keyof typeof SHAPES];
    const path = join(dir, 'snapshot.db');
    await writeSnapshot(path, changesOf(shape));
    const began = performance.now();
    const output = execFileSync(process.execPath, ['--import', REPORT_PEAK, MAIN, 'snapshot', path, '--json']);
    const [{ keys, bytes }, kibibytes] = JSON.parse(`[${output}]`);
    const [megabytes, seconds] = [(kibibytes * 1024) / 1e6, (performance.now() - began) / 1000].map(Math.round);
    console.log(`${name}: ${(bytes / 1e9).toFixed(2)} GB, ${keys} keys, ${megabytes} MB at most, ${seconds} s`);
    if (keys !== shape.keys || (megabytes ?? 0) >= LIMIT_MB) process.exitCode = 1;
  }
} finally {
  rmSync(dir, { recursive: true });
}
