import { expect } from 'chai';
import type { Cluster, Host, Lab } from '../lab/index.js';

/** Runs quorate, and fails with all that it printed unless it exits with `code`. */
export async function quorate(lab: Lab, code: number, args: string[]) {
  const result = await lab.quorate(args);
  const output = result.stdout + result.stderr;
  expect(result.code, `quorate ${args.join(' ')}\n${output}`).to.equal(code);
  return { ...result, output };
}

/** `args` are a playbook and flags. */
export function apply(lab: Lab, inventory: string, ...args: string[]) {
  return quorate(lab, 0, ['apply', ...args, '-i', inventory, '--yes']);
}

export async function planJson(lab: Lab, inventory: string, ...args: string[]) {
  const { stdout, stderr } = await lab.quorate(['plan', ...args, '-i', inventory, '--format', 'json']);
  expect(stdout, stderr).to.match(/^\{/);
  return JSON.parse(stdout);
}

export async function expectNothingToDo(lab: Lab, inventory: string) {
  await quorate(lab, 0, ['plan', '-i', inventory, '--detailed-exitcode']);
}

/** Runs `work`, and checks that no file on the hosts was touched and no etcd restarted. */
export async function untouched<T>(hosts: Host[], work: () => Promise<T>): Promise<T> {
  const lines = async (host: Host) => (await host.fingerprint()).split('\n').map((line) => `${host.name} ${line}`);
  const fingerprints = async () => (await Promise.all(hosts.map(lines))).flat();
  const before = await fingerprints();
  const result = await work();
  const after = await fingerprints();
  const only = (a: string[], b: string[]) => a.filter((line) => !b.includes(line));
  expect([...only(before, after), ...only(after, before)].join('\n')).to.equal('');
  return result;
}

/** An apply that must exit 3 and leave the hosts as they are. Gives its output. */
export async function refused(lab: Lab, hosts: Host[], inventory: string, ...args: string[]) {
  return (await untouched(hosts, () => quorate(lab, 3, ['apply', ...args, '-i', inventory, '--yes']))).output;
}

/** How each story ends: these voters, no lost write, an empty second plan, and all of it again after a power cut. */
export async function expectSettled(
  lab: Lab,
  cluster: Cluster,
  writer: Awaited<ReturnType<Cluster['startWriter']>>,
  inventory: string,
  voters: Host[],
  { outage = false } = {},
) {
  await cluster.assertHealthy(voters);
  await expectNothingToDo(lab, inventory);
  const writes = await writer.stop();
  expect(writes.acknowledged).to.be.above(0);
  expect(writes, JSON.stringify(writes)).to.include(outage ? { lost: 0 } : { lost: 0, failed: 0 });
  await lab.powerCut();
  await cluster.assertHealthy(voters);
  return writes;
}
