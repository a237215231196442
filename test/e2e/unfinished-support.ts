// Leaves work half done, and looks at the intents that it leaves on the hosts.
import { join } from 'node:path';
import { expect } from 'chai';
import type { Cluster, Host, Lab } from '../lab/index.js';
import { LAB_SOURCE } from '../lab/machine.js';
import { quorate } from './support.js';

export const INTENTS = '/var/lib/quorate/intents';

async function applyUntil(lab: Lab, inventory: string, args: string[], step: RegExp, signal: string, code: number) {
  const preload = `--import=${join(LAB_SOURCE, 'programs/stop-at.mjs')}`;
  const env = { NODE_OPTIONS: preload, STOP_AT: step.source, STOP_WITH: signal };
  const result = await lab.quorate(['apply', ...args, '-i', inventory, '--yes'], { env });
  const output = result.stdout + result.stderr;
  expect(result.code, `${signal} at ${step}\n${output}`).to.equal(code);
  return output;
}

/** An apply that gets Ctrl-C during the first step like this, and so ends after it. */
export async function interruptAfter(lab: Lab, inventory: string, step: RegExp, ...args: string[]) {
  expect(await applyUntil(lab, inventory, args, step, 'SIGINT', 1)).to.include('Interrupted after');
}

/** An apply that is killed just before the first step like this. */
export async function killBefore(lab: Lab, inventory: string, step: RegExp, ...args: string[]) {
  await applyUntil(lab, inventory, args, step, 'SIGKILL', 137);
}

export async function intentFiles(host: Host) {
  return (await host.sh(`ls ${INTENTS}/*.json 2> /dev/null || true`)).split('\n').filter(Boolean);
}

export async function expectNoIntents(hosts: Host[]) {
  for (const host of hosts) expect(await intentFiles(host), `the intents on ${host.name}`).to.deep.equal([]);
}

/** The fields that quorate 0.1.0 wrote. Its intents name no cluster, operator or time. */
const FIRST_FORMAT = 'formatVersion kind host job was snapshot bumped forced peerUrls peerUrl incoming outgoing';

/** Rewrites the intents on these hosts as quorate 0.1.0 would have left them. */
export async function asFirstRelease(hosts: Host[]) {
  let rewritten = 0;
  for (const host of hosts) {
    for (const path of await intentFiles(host)) {
      await host.write(path, `${JSON.stringify(JSON.parse(await host.read(path)), FIRST_FORMAT.split(' '))}\n`);
      rewritten++;
    }
  }
  expect(rewritten, 'intents to rewrite').to.be.above(0);
}

/** `status` must exit 2. Gives the intents that it lists. */
export async function intentsInStatus(lab: Lab, inventory: string) {
  return JSON.parse((await quorate(lab, 2, ['status', '-i', inventory, '--json'])).stdout).intents;
}

/** Saves a snapshot with etcdctl. Gives the playbook and flags that restore it, with no risk allowed. */
export async function restoreOf(cluster: Cluster, on: Host) {
  const file = join(cluster.lab.dir, `${on.name}.db`);
  await cluster.etcdctl(['snapshot', 'save', file], { on });
  return ['restore', '-e', `snapshot=${file}`];
}

export async function valueAt(cluster: Cluster, key: string) {
  return (await cluster.etcdctl(['get', key, '--print-value-only'])).trim();
}
