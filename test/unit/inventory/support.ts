import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { listInventory, loadInventory } from '../../../src/inventory/index.js';
import { QuorateError } from '../../../src/model/errors.js';

/** Runs `action` in a fresh directory that holds `files` and is also HOME. A file that starts with `#!` is executable. */
export async function within(files, action, env = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'quorate-inventory-'));
  const before = { cwd: process.cwd(), env: { ...process.env } };
  for (const [name, text] of Object.entries(typeof files === 'string' ? { hosts: files } : files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text, { mode: String(text).startsWith('#!') ? 0o755 : 0o644 });
  }
  for (const name of Object.keys(process.env)) if (name.startsWith('ANSIBLE_')) delete process.env[name];
  Object.assign(process.env, { HOME: directory }, env);
  process.chdir(directory);
  try {
    return await action();
  } finally {
    process.chdir(before.cwd);
    for (const name of ['HOME', ...Object.keys(env)]) delete process.env[name];
    Object.assign(process.env, before.env);
    rmSync(directory, { recursive: true });
  }
}

const defaults = { inventory: ['hosts'], extraVars: [] };

export const listText = (files, options = {}) => within(files, () => listInventory({ ...defaults, ...options }));
export const list = async (files, options = {}) => JSON.parse(await listText(files, options));
export const load = (files, options = {}, env = {}) =>
  within(files, () => loadInventory({ ...defaults, ...options }), env);

/** The message and fix of the QuorateError that must come. */
export async function failure(promise) {
  const error = await promise.then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).to.be.instanceOf(QuorateError);
  return `${error.message}\n${error.fix}`;
}
