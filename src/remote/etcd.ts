import type { Credentials } from './endpoint.js';
import type { Etcd } from './etcd-api.js';
import type { Auth } from './grpc/rpc.js';
import type { Shell } from './shell.js';
import type { OpenPorts } from './without-login.js';

export type { Credentials } from './endpoint.js';
export type { Etcd, EtcdAlarm, EtcdMember, EtcdStatus } from './etcd-api.js';

/** Loads the gRPC client, which blocks for a moment: call it while hosts are busy with something else. */
export async function preloadEtcd(): Promise<void> {
  await import('./grpc/client.js');
}

/** A client for the member at `url`, as the host sees it. Nothing is sent until the first call. */
export async function connectEtcd(
  shell: Shell,
  url: string,
  credentials?: Credentials,
  auth?: Auth,
  open?: OpenPorts,
): Promise<Etcd> {
  const { openEtcd } = await import('./grpc/client.js');
  return openEtcd(shell, url, credentials, auth, open);
}
