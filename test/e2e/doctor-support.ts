import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { split } from 'shlex';
import { type Cluster, type ClusterOptions, installCluster, type Lab, labTest } from '../lab/index.js';
import type { LabOptions } from '../lab/lab.js';
import { LAB_SOURCE, PROJECT } from '../lab/machine.js';
import { checked } from '../lab/process.js';
import { quorate } from './support.js';

/** With this set to a file, each examination adds a line of JSON to it. The table in docs/doctor.md comes from those. */
const RECORD = process.env.QUORATE_DOCTOR_RECORD;

const DEFAULT_WINDOW = 5;

const wrongDiagnoses = new WeakMap<Lab, string[]>();

/** A lab test that goes on after a wrong diagnosis and fails at its end, so that one run shows them all. */
export function doctorTest(title: string, body: (lab: Lab) => Promise<void>, options?: LabOptions) {
  labTest(
    title,
    async (lab) => {
      const wrong: string[] = [];
      wrongDiagnoses.set(lab, wrong);
      await body(lab).catch((error) => wrong.push(error.stack));
      if (wrong.length > 0) expect.fail(wrong.join('\n\n'));
    },
    options,
  );
}

/** A cluster of three with a client that writes, and the doctor for it. */
export async function patient(lab: Lab, options: Partial<ClusterOptions> = {}, writeEveryMs = 50) {
  const hosts = options.hosts ?? (await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3'));
  const cluster = await installCluster(lab, { hosts, ...options });
  const inventory = lab.inventory({ etcd: hosts, vars: options.password ? { etcd_password: options.password } : {} });
  const writer = await cluster.startWriter(writeEveryMs);
  const leader = await cluster.leader();
  const followers = hosts.filter((host) => host !== leader);
  return { hosts, cluster, inventory, writer, leader, followers, ...doctorFor(lab, inventory) };
}

export function doctorFor(lab: Lab, inventory: string) {
  /** Runs the doctor. Its findings above `info` must be exactly `expected`, each as "CODE HOST" or "CODE". */
  async function examine(planted: string, expected: string[] | ((found: string[]) => void), window = 2) {
    const began = performance.now();
    const flags = window === DEFAULT_WINDOW ? [] : ['--window', String(window)];
    const { code, stdout, stderr } = await lab.quorate(['doctor', '-i', inventory, '--json', ...flags]);
    const seconds = Math.round((performance.now() - began) / 100) / 10;
    expect(stdout, stderr).to.match(/^\{/);
    const diagnosis = JSON.parse(stdout);
    if (RECORD) appendFileSync(RECORD, `${JSON.stringify({ planted, seconds, ...diagnosis })}\n`);
    const serious = diagnosis.findings.filter(({ severity }) => severity !== 'info');
    const found = serious.map(({ code, host }) => (host ? `${code} ${host}` : code));
    try {
      if (Array.isArray(expected)) expect(found).to.have.members(expected);
      else expected(found);
      expect(code).to.equal(serious.length > 0 ? 2 : 0);
    } catch (error) {
      wrongDiagnoses.get(lab).push(`With ${planted}: ${error.message}\n${JSON.stringify(serious, null, 1)}`);
    }
    return diagnosis;
  }

  /** Runs each command that ends a line of the fix, as it is printed. `file` stands in for FILE. */
  async function follow({ fix, host }, file = '') {
    const commands = [...fix.matchAll(/: ((?:quorate|systemctl) .*)$/gm)].map(([, command]) => command);
    expect(commands, fix).not.to.be.empty;
    for (const command of commands) {
      const [program, verb, ...args] = split(command.replace('=FILE', `=${file}`));
      // The lab's writer is a client that the inventory does not know.
      if (['redeploy-ca', 'enable-tls'].includes(args[0])) args.push('--allow', 'unmanaged-clients');
      if (program === 'systemctl') await lab.hosts.find(({ name }) => name === host).sh(command);
      else await quorate(lab, 0, [verb, '-i', inventory, ...args, ...(verb === 'apply' ? ['--yes'] : [])]);
    }
  }
  return { examine, follow };
}

export const onEach = (code: string, hosts: { name: string }[]) => hosts.map(({ name }) => `${code} ${name}`);
export const findingOf = ({ findings }, code: string) => findings.find((each) => each.code === code);

/** Puts keys of a mebibyte each under /fill/. The same number again overwrites them. */
export async function fill(cluster: Cluster, megabytes: number) {
  const [{ url, tls }] = cluster.running();
  const args = [join(PROJECT, 'test/bench/fill.mjs'), url, tls.ca, tls.cert, tls.key, String(megabytes)];
  checked('fill', await cluster.lab.exec(process.execPath, args));
}

/** Puts small keys under /fill/ until every member uses that many bytes. Large values would leave free pages by chance. */
export async function fillTo(cluster: Cluster, bytes: number, { rewriting = false } = {}) {
  const [{ url, tls }] = cluster.running();
  const program = [join(LAB_SOURCE, 'programs/many-keys.mjs'), url, tls.ca, tls.cert, tls.key];
  const mostBytesPerThousand = 200_000;
  for (let round = 0; ; round++) {
    const statuses = JSON.parse(await cluster.etcdctl(['endpoint', 'status', '-w', 'json']));
    const lacking = bytes - Math.min(...statuses.map(({ Status }) => Status.dbSizeInUse));
    if (lacking <= 0) return;
    const thousands = Math.min(Math.ceil(lacking / mostBytesPerThousand), rewriting ? 10 : Number.POSITIVE_INFINITY);
    const prefix = `/fill/${rewriting ? 0 : round}-`;
    checked('many-keys', await cluster.lab.exec(process.execPath, [...program, prefix, `${thousands}`]));
    // etcd counts a write only once it has committed its batch.
    await setTimeout(300);
  }
}

export async function expectNothingLost({ cluster, hosts, writer }) {
  await cluster.assertHealthy(hosts);
  const writes = await writer.stop();
  expect(writes.acknowledged).to.be.above(0);
  expect(writes.lost).to.equal(0);
}
