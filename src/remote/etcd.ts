import type * as pb from 'etcd3';
import type { Credentials } from './endpoint.js';
import { EtcdError } from './errors.js';
import type { Etcd, EtcdMember } from './etcd-api.js';
import type { Auth, Rpc } from './grpc/rpc.js';
import { verifiedSnapshot } from './grpc/snapshot.js';
import type { Shell } from './shell.js';

export type { Credentials } from './endpoint.js';
export type { Etcd, EtcdAlarm, EtcdMember, EtcdStatus } from './etcd-api.js';

const CALL_MS = 3000;
const STALL_MS = 30_000;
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
  const call = <Reply = void>(method: Parameters<Rpc['call']>[0], request: object, ms = CALL_MS): Promise<Reply> =>
    rpc.call(method, request, ms);
  const change = async (...args: Parameters<typeof call>): Promise<void> => void (await call(...args));

  const etcd: Etcd = {
    async status(ms) {
      const reply = await call<pb.IStatusResponse>('Maintenance.Status', {}, ms);
      return {
        memberId: hex(reply.header.member_id),
        clusterId: hex(reply.header.cluster_id),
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
    members: async (ms) => (await call<pb.IMemberListResponse>('Cluster.MemberList', {}, ms)).members.map(toMember),
    async read(ms) {
      try {
        return { revision: Number((await call<pb.IRangeResponse>('KV.Range', { key: 'health' }, ms)).header.revision) };
      } catch (error) {
        // etcd checks permissions, and so draws a login, only after it has confirmed the read with a quorum.
        if (!(error instanceof EtcdError && error.kind === 'auth')) throw error;
        return { revision: (await etcd.status(ms)).revision };
      }
    },
    async countKeys(ms) {
      const request = { key: ZERO, range_end: ZERO, count_only: true, serializable: true };
      return Number((await call<pb.IRangeResponse>('KV.Range', request, ms)).count);
    },
    async addMember(peerURLs, isLearner, ms) {
      const reply = await call<pb.IMemberAddResponse>('Cluster.MemberAdd', { peerURLs, isLearner }, ms);
      return { id: hex(reply.member.ID), members: reply.members.map(toMember) };
    },
    promote: (id, ms) => change('Cluster.MemberPromote', { ID: decimal(id) }, ms),
    removeMember: (id, ms) => change('Cluster.MemberRemove', { ID: decimal(id) }, ms),
    updateMember: (id, peerURLs, ms) => change('Cluster.MemberUpdate', { ID: decimal(id), peerURLs }, ms),
    moveLeader: (id, ms) => change('Maintenance.MoveLeader', { targetID: decimal(id) }, ms),
    async alarms(ms) {
      const { alarms } = await call<pb.IAlarmResponse>('Maintenance.Alarm', { action: 'Get' }, ms);
      return alarms.map(({ memberID, alarm }) => ({ memberId: hex(memberID), alarm: String(alarm).toUpperCase() }));
    },
    disarm: (id, alarm, ms) =>
      change('Maintenance.Alarm', { action: 'Deactivate', memberID: decimal(id), alarm: alarmType(alarm) }, ms),
    compact: (revision, ms) => change('KV.Compact', { revision, physical: true }, ms),
    defragment: (ms) => change('Maintenance.Defragment', {}, ms),
    async hashKV(revision, ms) {
      const reply = await call<pb.IHashKVResponse>('Maintenance.HashKV', { revision }, ms);
      return { hash: Number(reply.hash), compactRevision: Number(reply.compact_revision) };
    },
    snapshot: (ms = STALL_MS) => verifiedSnapshot(shell.host, rpc.stream('Maintenance.Snapshot', ms)),
    close: () => rpc.close(),
  };
  return etcd;
}

/** etcd3 spells enums as `Nospace`, and sends a name that it does not know as 0. */
function alarmType(alarm: string): string {
  return alarm.charAt(0) + alarm.slice(1).toLowerCase();
}

function toMember({ ID, name, peerURLs, clientURLs, isLearner }: pb.IMember): EtcdMember {
  return { id: hex(ID), name, peerUrls: peerURLs, clientUrls: clientURLs, learner: isLearner };
}
