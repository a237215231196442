import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { artifact, type Cluster, type Host, type Lab } from '../lab/index.js';
import { quorate } from './support.js';

/** What the lab's inventories say, as flags. */
export function login(lab: Lab): string[] {
  return ['-u', 'root', '--private-key', lab.ssh.key, '-e', `ansible_ssh_common_args="-F ${lab.ssh.config}"`];
}

/** Runs `quorate discover`, and saves what it prints. */
export async function discovered(lab: Lab, ...args: string[]) {
  const { stdout, stderr } = await quorate(lab, 0, ['discover', ...args, ...login(lab)]);
  return { inventory: lab.file('discovered', stdout), text: stdout, stderr };
}

/** The hosts of each group that has any, sorted. */
export async function groupsIn(lab: Lab, inventory: string) {
  const listed = JSON.parse((await quorate(lab, 0, ['inventory', '--list', '-i', inventory])).stdout);
  const groups = Object.entries<{ hosts?: string[] }>(listed);
  return Object.fromEntries(groups.flatMap(([name, { hosts }]) => (hosts ? [[name, hosts.sort()]] : [])));
}

/** The names in a directory of the operator's, sorted. */
export function filesIn(lab: Lab, dir: string): string[] {
  return readdirSync(join(lab.dir, dir)).sort();
}

/** `quorate snapshot` must say of a file what etcd says of the cluster at the file's revision. */
export async function expectSnapshotOf(lab: Lab, cluster: Cluster, path: string): Promise<void> {
  const { revision, keys } = JSON.parse((await quorate(lab, 0, ['snapshot', path, '--json'])).stdout);
  const status = await lab.exec(`${await artifact('etcd-3.5')}/usr/bin/etcdutl`, [
    'snapshot',
    'status',
    path,
    '-w',
    'json',
  ]);
  expect(status.code, status.stderr).to.equal(0);
  expect(revision).to.equal(JSON.parse(status.stdout).revision);
  const then = await cluster.etcdctl(['get', '', '--from-key', '--limit=1', `--rev=${revision}`, '-w', 'json']);
  expect(keys).to.equal(JSON.parse(then).count);
}

/** What the trial restores have left on these hosts: files and processes. */
export async function leftByTrials(hosts: Host[]): Promise<string> {
  const script = "ls -d /var/lib/quorate/quorate-trial; pgrep -af '[q]uorate-trial/data'";
  return (await Promise.all(hosts.map((host) => host.trySh(`set +e; ${script}`))))
    .map(({ stdout }) => stdout.replace(/^.*pgrep.*\n/gm, ''))
    .join('');
}

/** Writes a key with the files and endpoints that `quorate cert` printed, and nothing else. */
export async function putWith(lab: Lab, printed: string, key: string) {
  const exports = printed.split('\n').filter((line) => line.startsWith('export '));
  const etcdctl = `${await artifact('etcd-3.5')}/usr/bin/etcdctl`;
  return lab.exec('sh', ['-c', `${exports.join('\n')}\nexec "$0" put "$1" written`, etcdctl, key]);
}
