import { expect } from 'chai';
import type { Cluster, Host, Lab } from '../lab/index.js';
import { acceptsCa, PORTS, storedCa } from './tls-support.js';

/** The lab's writer is a client that the inventory does not know. */
export const ENABLE_TLS = ['enable-tls', '--allow', 'unmanaged-clients'];

export async function memberIds(cluster: Cluster): Promise<string[]> {
  return (await cluster.members()).map(({ id }) => id).sort();
}

/** For each host and port, whether it answers a caller that has no certificate. */
export async function answersAnyone(lab: Lab, hosts: Host[], scheme: 'http' | 'https'): Promise<boolean[]> {
  const urls = hosts.flatMap(({ ip }) => PORTS.map((port) => `${scheme}://${ip}:${port}/version`));
  const results = await Promise.all(urls.map((url) => lab.exec('curl', ['-sk', '--http1.1', '-m', '10', url])));
  return results.map(({ stdout }) => stdout.includes('etcdserver'));
}

/** The same members as before, listed at https alone, and both ports of each serve the new CA's certificates alone. */
export async function expectMutualTls(lab: Lab, cluster: Cluster, hosts: Host[], ids: string[]): Promise<void> {
  const members = await cluster.members();
  expect(await memberIds(cluster)).to.deep.equal(ids);
  for (const url of members.flatMap(({ peerURLs, clientURLs }) => [...peerURLs, ...clientURLs]))
    expect(url).to.match(/^https:/);
  expect(await answersAnyone(lab, hosts, 'http'), 'plain HTTP').to.not.include(true);
  expect(await answersAnyone(lab, hosts, 'https'), 'no certificate').to.not.include(true);
  expect(await acceptsCa(lab, hosts, await lab.pki.newCa({ cn: 'other' })), 'another CA').to.not.include(true);
  expect(await acceptsCa(lab, hosts, await storedCa(hosts[0] as Host)), 'the new CA').to.not.include(false);
}
