import { leaseSeconds } from './deadline.js';
import type { Credentials } from './endpoint.js';
import { EtcdError } from './errors.js';
import type { Etcd, EtcdMember } from './etcd-api.js';
import type { Method, Replies, WireMember } from './grpc/protocol.js';
import type { Auth } from './grpc/rpc.js';
import { verifiedSnapshot } from './grpc/snapshot.js';
import type { Shell } from './shell.js';

export type { Credentials } from './endpoint.js';
export type { Etcd, EtcdAlarm, EtcdMember, EtcdStatus } from './etcd-api.js';

const CALL_MS = 3000;
const STALL_MS = 30_000;
const HEALTH = Buffer.from('health');
const ZERO = Buffer.from([0]);

const hex = (decimal: string): string => BigInt(decimal).toString(16);
const decimal = (id: string): string => BigInt(`0x${id}`).toString();

/** Loads the gRPC client, which blocks for a moment: call it while hosts are busy with something else. */
export async function preloadEtcd(): Promise<void> {
  await import('./grpc/rpc.js');
}

/** A client for the member at `url`, as the host sees it. Nothing is sent until the first call. */
export async function connectEtcd(shell: Shell, url: string, credentials?: Credentials, auth?: Auth): Promise<Etcd> {
  const rpc = await (await import('./grpc/rpc.js')).Rpc.open(shell, url, credentials, auth);
  const call = <M extends Method>(method: M, request: object, ms = CALL_MS): Promise<Replies[M]> =>
    rpc.call(method, request, ms);
  const change = async (...args: Parameters<typeof call>): Promise<void> => void (await call(...args));

  const etcd: Etcd = {
    async status(ms) {
      const reply = await call('Maintenance.Status', {}, ms);
      return {
        memberId: hex(reply.header.memberId),
        clusterId: hex(reply.header.clusterId),
        version: reply.version,
        leaderId: reply.leader === '0' ? undefined : hex(reply.leader),
        raftTerm: Number(reply.raftTerm),
        raftIndex: Number(reply.raftIndex),
        raftAppliedIndex: Number(reply.raftAppliedIndex),
        revision: Number(reply.header.revision),
        dbSize: Number(reply.dbSize),
        dbSizeInUse: Number(reply.dbSizeInUse),
        isLearner: reply.isLearner,
        errors: reply.errors,
      };
    },
    members: async (ms) => (await call('Cluster.MemberList', {}, ms)).members.map(toMember),
    async read(ms) {
      try {
        return { revision: Number((await call('KV.Range', { key: HEALTH }, ms)).header.revision) };
      } catch (error) {
        // etcd checks permissions, and so draws a login, only after it has confirmed the read with a quorum.
        if (!(error instanceof EtcdError && error.kind === 'auth')) throw error;
        return { revision: (await etcd.status(ms)).revision };
      }
    },
    async commitWrite(ms = CALL_MS) {
      const deadline = Date.now() + ms;
      const { id } = await call('Lease.LeaseGrant', { ttl: leaseSeconds(ms) }, ms);
      await call('Lease.LeaseRevoke', { id }, deadline - Date.now());
    },
    async countKeys(ms) {
      const request = { key: ZERO, rangeEnd: ZERO, countOnly: true, serializable: true };
      return Number((await call('KV.Range', request, ms)).count);
    },
    async addMember(peerUrls, learner, ms) {
      const reply = await call('Cluster.MemberAdd', { peerUrls, learner }, ms);
      return { id: hex(reply.member.id), members: reply.members.map(toMember) };
    },
    promote: (id, ms) => change('Cluster.MemberPromote', { id: decimal(id) }, ms),
    removeMember: (id, ms) => change('Cluster.MemberRemove', { id: decimal(id) }, ms),
    updateMember: (id, peerUrls, ms) => change('Cluster.MemberUpdate', { id: decimal(id), peerUrls }, ms),
    moveLeader: (id, ms) => change('Maintenance.MoveLeader', { id: decimal(id) }, ms),
    async alarms(ms) {
      const { alarms } = await call('Maintenance.Alarm', { action: 'GET' }, ms);
      return alarms.map(({ memberId, alarm }) => ({ memberId: hex(memberId), alarm: String(alarm) }));
    },
    disarm: (id, alarm, ms) => change('Maintenance.Alarm', { action: 'DEACTIVATE', memberId: decimal(id), alarm }, ms),
    compact: (revision, ms) => change('KV.Compact', { revision, physical: true }, ms),
    defragment: (ms) => change('Maintenance.Defragment', {}, ms),
    async hashKV(revision, ms) {
      const reply = await call('Maintenance.HashKV', { revision }, ms);
      return { hash: Number(reply.hash), compactRevision: Number(reply.compactRevision) };
    },
    snapshot: (ms = STALL_MS) => verifiedSnapshot(shell.host, rpc.stream('Maintenance.Snapshot', ms)),
    close: () => rpc.close(),
  };
  return etcd;
}

function toMember(member: WireMember): EtcdMember {
  const { id, name, peerUrls, clientUrls, learner } = member;
  return { id: hex(id), name, peerUrls, clientUrls, learner };
}
