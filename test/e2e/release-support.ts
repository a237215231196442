import { expect } from 'chai';
import type { Cluster, Host, Lab } from '../lab/index.js';
import type { EtcdVersion } from '../lab/installers/layout.js';
import { releaseOf } from '../lab/release.js';
import { apply } from './support.js';

/** What the running etcd has logged since it started. */
export function logOfThisStart(host: Host): Promise<string> {
  return host.sh('journalctl -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -p InvocationID --value etcd)');
}

export async function versionsOn(cluster: Cluster, hosts: Host[]): Promise<string[]> {
  return (await Promise.all(hosts.map((host) => cluster.status(host)))).map(({ version }) => version);
}

/** Applies the playbook with that release, and asks each member what it then runs. Gives quorate's output. */
export async function moveTo(
  lab: Lab,
  cluster: Cluster,
  inventory: string,
  playbook: string,
  name: EtcdVersion,
  ...flags: string[]
): Promise<string> {
  const { version, args } = await releaseOf(lab, name);
  const { output } = await apply(lab, inventory, playbook, ...args, ...flags);
  const hosts = cluster.running().map(({ host }) => host);
  expect(new Set(await versionsOn(cluster, hosts)), output).to.deep.equal(new Set([version]));
  return output;
}
