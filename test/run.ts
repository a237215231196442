// npm test [-- FILE...]: lint, build, then the tests, ending with one line of totals.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import Mocha from 'mocha';
import { labUnavailable, setUpLab, sudoPrefix } from './lab/index.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  // Set on the run under sudo, which must not leave dist/ owned by root.
  options: { 'failed-checks': { type: 'string' } },
});
const totals = { passed: 0, failed: Number(values['failed-checks'] ?? 0) };
const skipped: string[] = [];

function exec([command = '', ...args]: string[]): number {
  return spawnSync(command, args, { stdio: 'inherit' }).status ?? 1;
}

function testFiles(dir: string): string[] {
  const names = existsSync(dir) ? readdirSync(dir, { recursive: true, encoding: 'utf8' }) : [];
  return names.filter((name) => name.endsWith('.test.ts')).map((name) => join(dir, name));
}

async function runMocha(files: string[], jobs: number): Promise<void> {
  if (files.length === 0) return;
  const { timeout } = JSON.parse(readFileSync('.mocharc.json', 'utf8'));
  const mocha = new Mocha({ timeout, parallel: jobs > 1, jobs, forbidOnly: true }).lazyLoadFiles(true);
  // The longest files first, so that none is left to run alone at the end.
  mocha.files = files.sort((a, b) => statSync(b).size - statSync(a).size);
  if (jobs === 1) await mocha.loadFilesAsync();
  totals.failed += await new Promise<number>((resolve) => {
    const runner = mocha.run(resolve);
    runner.on('pass', () => totals.passed++);
    runner.on('pending', (test) => skipped.push(test.fullTitle()));
  });
}

const files = positionals.length > 0 ? positionals : ['test/unit', 'test/scenarios', 'test/e2e'].flatMap(testFiles);
const labFiles = files.filter((file) => /test\/(e2e|extended|doctor)\//.test(file));

if (values['failed-checks'] === undefined) {
  for (const check of ['lint', 'build']) if (exec(['npm', 'run', check]) !== 0) totals.failed++;
  const sudo = labFiles.length > 0 ? sudoPrefix() : [];
  const self = [process.execPath, '--import=tsx', import.meta.filename, `--failed-checks=${totals.failed}`];
  if (sudo.length > 0) process.exit(exec([...sudo, ...self, ...positionals]));
}
const checksFailed = totals.failed;

// On a new machine the set-up has much to download, which need not wait for the offline tests.
const offlineFiles = files.filter((file) => !labFiles.includes(file));
await Promise.all([
  labFiles.length > 0 && !labUnavailable() && setUpLab(),
  runMocha(offlineFiles, availableParallelism()),
]);
// Lab tests mostly wait, so a core carries two.
await runMocha(labFiles, Number(process.env.QUORATE_LAB_JOBS ?? 2 * availableParallelism()));

for (const title of skipped) console.log(`skipped: ${title}`);
const skipsFail = skipped.length > 0 && process.env.CI === 'true';
if (skipsFail) console.log('Under CI=true, a skipped test fails the run.');
if (checksFailed > 0) console.log('Lint or build failed: see the top of this output.');
console.log(`${totals.passed} passed, ${totals.failed} failed, ${skipped.length} skipped`);
process.exit(totals.failed > 0 || skipsFail ? 1 : 0);
