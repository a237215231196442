import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { inventoryText } from '../../support/world.js';

export const MAIN = resolve(import.meta.dirname, '../../../dist/src/cli/main.js');
export const dir = mkdtempSync(join(tmpdir(), 'quorate-cli-'));
process.once('exit', () => rmSync(dir, { recursive: true }));

export function run(command: string, args: string[], env = {}) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((done) => {
    const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir, ...env } };
    execFile(command, args, options, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr }),
    ).stdin?.end();
  });
}

/** The built CLI. Give it --facts, or an input that it refuses: nothing here may contact a host. */
export const cli = (...args: string[]) => run(process.execPath, [MAIN, ...args]);

let files = 0;
export function file(text: string | Buffer, extension = ''): string {
  const path = join(dir, `${++files}${extension}`);
  writeFileSync(path, text);
  return path;
}

export function offline({ desired, facts }): string[] {
  return ['-i', file(inventoryText(desired)), '--facts', file(JSON.stringify(facts))];
}
