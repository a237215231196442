import { expect } from 'chai';
import type { Cluster, Host } from '../lab/index.js';

/** A setting whose effect etcdctl can see. */
export const SMALL_REQUESTS = { 'max-request-bytes': '100KiB' };

export async function takesLargeRequests(cluster: Cluster, on: Host): Promise<boolean> {
  const { code, stderr } = await cluster.tryEtcdctl(['put', 'large'], { on, input: 'x'.repeat(200_000) });
  if (code !== 0) expect(stderr).to.include('request is too large');
  return code === 0;
}

/** Flags for quorate. */
export const declaring = (vars: object) => ['-e', JSON.stringify(vars)];

/** The database that the host's etcd has open. */
export async function openDatabase(host: Host): Promise<string> {
  return (await host.sh('readlink /proc/$(pgrep -x etcd)/fd/* | grep /snap/db$')).trim();
}
