// From 3.4.42, 3.5.28 and 3.6 on, etcd wants a login for its status and its member list. A learner takes no login, and
// nor does a member without quorum. Both still serve their metrics, and give the member list to their peers.

import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { seconds, within } from './deadline.js';
import { type Credentials, identityCheck, parseEndpoint, secureContext } from './endpoint.js';
import type { EtcdMember, EtcdStatus } from './etcd-api.js';
import { getOver, type HttpReply } from './http.js';
import { connectSelfSigned } from './self-signed.js';
import type { Shell } from './shell.js';

export interface Port {
  url: string;
  /** Called only if the port is used. */
  credentials(): Promise<Credentials | undefined>;
}

/** The ports of one member that ask for no login. */
export interface OpenPorts {
  metrics: Port;
  peer: Port;
}

interface PeerMember {
  id: string;
  name?: string;
  peerURLs?: string[] | null;
  clientURLs?: string[] | null;
  isLearner?: boolean;
}

export async function membersWithoutLogin(shell: Shell, { peer }: OpenPorts, ms: number): Promise<EtcdMember[]> {
  return membersIn((await askPort(shell, peer, '/members', ms)).body);
}

export async function statusWithoutLogin(shell: Shell, { metrics, peer }: OpenPorts, ms: number): Promise<EtcdStatus> {
  const [measured, listed] = await Promise.all([
    askPort(shell, metrics, '/metrics', ms),
    askPort(shell, peer, '/members', ms),
  ]);
  return statusIn(measured.body, membersIn(listed.body), listed.headers['x-etcd-cluster-id']?.toString());
}

/** JSON.parse would round the 64-bit IDs, so they are made text first. */
export function membersIn(json: string): EtcdMember[] {
  const members: PeerMember[] = JSON.parse(json.replace(/(?<=[{,]"id":)\d+/g, (id) => `"${BigInt(id).toString(16)}"`));
  return members.map(({ id, name, peerURLs, clientURLs, isLearner }) => ({
    id,
    name: name ?? '',
    peerUrls: peerURLs ?? [],
    clientUrls: clientURLs ?? [],
    learner: isLearner ?? false,
  }));
}

/** The metrics have no raft term, and say whether there is a leader but not which it is. */
export function statusIn(metrics: string, members: EtcdMember[], clusterId: string | undefined): EtcdStatus {
  const found = (what: string, value: string | undefined): string => {
    if (value === undefined) throw new Error(`etcd did not give its ${what}`);
    return value;
  };
  const label = (name: string): string =>
    found(name, new RegExp(`^etcd_${name}\\{${name}="([^"]+)"\\} 1$`, 'm').exec(metrics)?.[1]);
  const gauge = (name: string): number => Number(found(name, new RegExp(`^${name} (\\S+)$`, 'm').exec(metrics)?.[1]));
  const memberId = label('server_id');
  return {
    memberId,
    clusterId: found('cluster ID', clusterId),
    version: label('server_version'),
    leaderId: gauge('etcd_server_is_leader') === 1 ? memberId : undefined,
    hasLeader: gauge('etcd_server_has_leader') === 1,
    raftTerm: 0,
    raftIndex: gauge('etcd_server_proposals_committed_total'),
    raftAppliedIndex: gauge('etcd_server_proposals_applied_total'),
    revision: gauge('etcd_debugging_mvcc_current_revision'),
    dbSize: gauge('etcd_mvcc_db_total_size_in_bytes'),
    dbSizeInUse: gauge('etcd_mvcc_db_total_size_in_use_in_bytes'),
    isLearner: members.some(({ id, learner }) => id === memberId && learner),
    errors: [],
  };
}

export async function askPort(shell: Shell, port: Port, path: string, ms: number): Promise<HttpReply> {
  const url = new URL(path, port.url).href;
  const { socket, close } = await openPort(shell, port);
  const asked = socket.then((secure) => getOver(secure, url));
  const late = (): Error => new Error(`${url} gave no answer in ${seconds(ms)}`);
  const reply = await within(ms, asked, late).finally(close);
  if (reply.status !== 200) throw new Error(`${url} answers with status ${reply.status}`);
  return reply;
}

/** A connection from the host to a port. `socket` may wait for a TLS handshake, which `close` ends too. */
export async function openPort(shell: Shell, port: Port): Promise<{ socket: Promise<Duplex>; close(): void }> {
  const { address, port: number } = parseEndpoint(port.url);
  const credentials = await port.credentials();
  const tunnel = await shell.forward(address, number);
  return { socket: secured(shell, tunnel, address, credentials), close: () => tunnel.destroy() };
}

async function secured(shell: Shell, tunnel: Duplex, address: string, credentials?: Credentials): Promise<Duplex> {
  if (!credentials) return tunnel;
  if (credentials.selfSignedFile) return connectSelfSigned(shell, tunnel, credentials.selfSignedFile);
  const name = credentials.verifyAs ?? address;
  return connect({
    socket: tunnel,
    secureContext: secureContext(credentials),
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: identityCheck(name),
  });
}
