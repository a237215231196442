import { join } from 'node:path';
import type { Host } from '../host.js';
import { LAB_SOURCE } from '../machine.js';
import { waitFor } from '../process.js';

/** Runs a name server on the operator's address, whose SRV records list these hosts, and has them use it. */
export async function serveSrvRecords(hosts: Host[]): Promise<void> {
  const { lab } = hosts[0];
  const [address] = lab.network.addresses(1);
  const args = [join(LAB_SOURCE, 'programs/dns.mjs'), address, join(lab.shared, 'hosts')];
  const server = lab.spawn(process.execPath, [...args, ...hosts.map((host) => host.name)]);
  await waitFor('the name server', () => server.output().includes('listening'));
  await Promise.all(hosts.map((host) => host.write('/etc/resolv.conf', `nameserver ${address}\n`)));
}
