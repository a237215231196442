import { expect } from 'chai';
import type { Lab } from '../lab/index.js';
import { quorate } from './support.js';

export async function statusJson(lab: Lab, inventory: string, code = 0) {
  const status = JSON.parse((await quorate(lab, code, ['status', '-i', inventory, '--format', 'json'])).stdout);
  const member = (name: string) => status.members.find(({ host }) => host === name);
  const finding = (wanted: string) => status.findings.find(({ code }) => code === wanted);
  return { ...status, member, finding };
}

/** Standard output must be one JSON document, however the run ends. */
export async function applyJson(lab: Lab, code: number, inventory: string, ...args: string[]) {
  const { stdout, stderr } = await quorate(lab, code, ['apply', ...args, '-i', inventory, '--yes', '--format', 'json']);
  expect(stdout, stderr).to.match(/^\{/);
  return { ...JSON.parse(stdout), stderr };
}

export async function historyJson(lab: Lab, inventory: string) {
  return JSON.parse((await quorate(lab, 0, ['history', '-i', inventory, '--json'])).stdout);
}

export function commandPlaybook(lab: Lab, run: string, hosts = 'all'): string {
  return lab.file('command.yml', JSON.stringify({ roles: [{ role: 'command', hosts, vars: { run } }] }));
}
