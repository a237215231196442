import {
  ClusterClient,
  type IAlarmMember,
  type IMember,
  type IStatusResponse,
  KVClient,
  LeaseClient,
  MaintenanceClient,
} from 'etcd3/lib/rpc.js';
import { messageOf } from '../../model/errors.js';
import { present } from '../../model/facts/facts.js';
import { leaseSeconds } from '../deadline.js';
import type { Credentials } from '../endpoint.js';
import { EtcdError, lacksRights } from '../errors.js';
import type { Etcd, EtcdAlarm, EtcdMember, EtcdStatus } from '../etcd-api.js';
import type { Shell } from '../shell.js';
import { askPort, membersWithoutLogin, type OpenPorts, statusWithoutLogin } from '../without-login.js';
import { type Auth, CALL_MS, Rpc } from './rpc.js';
import { verifiedSnapshot } from './snapshot.js';

const SNAPSHOT_STALL_MS = 30_000;
const HEALTH_KEY = Buffer.from('health');
/** A range that both starts and ends at this key means every key. */
const ZERO_KEY = Buffer.from([0]);
const NO_LEADER = '0';
/** etcd3's spelling of the alarms that etcd prints. */
const ALARM_TYPES = new Map<string, IAlarmMember['alarm']>([
  ['NOSPACE', 'Nospace'],
  ['CORRUPT', 'Corrupt'],
]);

const hex = (decimal: string): string => BigInt(decimal).toString(16);
const decimal = (id: string): string => BigInt(`0x${id}`).toString();
const deadlineIn = (ms = CALL_MS): { deadline: number } => ({ deadline: Date.now() + ms });

/**
 * Builds on etcd3's generated clients, and not on its `Etcd3` class. That class takes a quarter of a second to load,
 * and by default sends a call again when the reply is lost, even one that adds a member.
 */
export async function openEtcd(
  shell: Shell,
  url: string,
  credentials?: Credentials,
  auth?: Auth,
  open?: OpenPorts,
): Promise<Etcd> {
  const rpc = await Rpc.open(shell, url, credentials, auth);
  const kv = new KVClient(rpc);
  const lease = new LeaseClient(rpc);
  const cluster = new ClusterClient(rpc);
  const maintenance = new MaintenanceClient(rpc);

  /** Where etcd wants a login that cannot be had. If the other way fails too, the login is still the cause to name. */
  const orAsk =
    <Reply>(withoutLogin: (shell: Shell, open: OpenPorts, ms: number) => Promise<Reply>, ms = CALL_MS) =>
    (error: unknown): Promise<Reply> => {
      if (!open || !lacksRights(error)) throw error;
      return withoutLogin(shell, open, ms).catch((another) => {
        const message = `${error.message}; and without a login: ${messageOf(another)}`;
        throw new EtcdError(error.kind, message, error.fix, { cause: error });
      });
    };

  const etcd: Etcd = {
    status: (ms) => maintenance.status(deadlineIn(ms)).then(toStatus, orAsk(statusWithoutLogin, ms)),
    members: (ms) =>
      cluster
        .memberList({}, deadlineIn(ms))
        .then(({ members }) => members.map(toMember), orAsk(membersWithoutLogin, ms)),
    async read(ms) {
      try {
        const { header } = await kv.range({ key: HEALTH_KEY }, deadlineIn(ms));
        return { revision: Number(header.revision) };
      } catch (error) {
        // etcd checks permissions only after a quorum has confirmed the read, so a refusal proves quorum too.
        if (!lacksRights(error)) throw error;
        return { revision: (await etcd.status(ms)).revision };
      }
    },
    async commitWrite(ms = CALL_MS) {
      const deadline = deadlineIn(ms);
      const { ID } = await lease.leaseGrant({ TTL: leaseSeconds(ms) }, deadline);
      await lease.leaseRevoke({ ID }, deadline);
    },
    async countKeys(ms) {
      const { count } = await kv.range(
        { key: ZERO_KEY, range_end: ZERO_KEY, count_only: true, serializable: true },
        deadlineIn(ms),
      );
      return Number(count);
    },
    async page({ from, to, limit, revision }) {
      const request = { key: from, range_end: to, limit, revision, serializable: true };
      const { kvs, count, header } = await kv.range(request, deadlineIn());
      const entries = kvs.map(({ key, value }) => ({ key: Buffer.from(key), valueBytes: value.length }));
      return { entries, count: Number(count), revision: Number(header.revision) };
    },
    async addMember(peerUrls, learner, ms) {
      const { member, members } = await cluster.memberAdd({ peerURLs: peerUrls, isLearner: learner }, deadlineIn(ms));
      return { id: hex(member.ID), members: members.map(toMember) };
    },
    async promote(id, ms) {
      await cluster.memberPromote({ ID: decimal(id) }, deadlineIn(ms));
    },
    async removeMember(id, ms) {
      await cluster.memberRemove({ ID: decimal(id) }, deadlineIn(ms));
    },
    async updateMember(id, peerUrls, ms) {
      await cluster.memberUpdate({ ID: decimal(id), peerURLs: peerUrls }, deadlineIn(ms));
    },
    async moveLeader(id, ms) {
      await maintenance.moveLeader({ targetID: decimal(id) }, deadlineIn(ms));
    },
    async clusterVersion(ms = CALL_MS) {
      // No call tells it. The peer port does, and needs no login.
      const { body } = await askPort(shell, present(open, `peer port of ${url}`).peer, '/version', ms);
      return JSON.parse(body).etcdcluster;
    },
    async enableDowngrade(version, ms) {
      await maintenance.downgrade({ action: 'Enable', version }, deadlineIn(ms));
    },
    async cancelDowngrade(ms) {
      await maintenance.downgrade({ action: 'Cancel' }, deadlineIn(ms)).catch((error) => {
        if (!messageOf(error).includes('no inflight downgrade')) throw error;
      });
    },
    async alarms(ms) {
      const { alarms } = await maintenance.alarm({ action: 'Get' }, deadlineIn(ms));
      return alarms.map(toAlarm);
    },
    async disarm(id, name, ms) {
      const alarm = ALARM_TYPES.get(name);
      if (!alarm) {
        const message = `${shell.host}: quorate does not know the alarm ${name}`;
        throw new EtcdError('refused', message, 'Mend its cause, then run: etcdctl alarm disarm');
      }
      await maintenance.alarm({ action: 'Deactivate', memberID: decimal(id), alarm }, deadlineIn(ms));
    },
    async compact(revision, ms) {
      await kv.compact({ revision, physical: true }, deadlineIn(ms));
    },
    async defragment(ms) {
      await maintenance.defragment(deadlineIn(ms));
    },
    async hashKV(revision, ms) {
      const reply = await maintenance.hashKV({ revision }, deadlineIn(ms));
      return { hash: Number(reply.hash), compactRevision: Number(reply.compact_revision) };
    },
    snapshot: (ms = SNAPSHOT_STALL_MS) => verifiedSnapshot(shell.host, rpc.snapshot(ms)),
    close: () => rpc.close(),
  };
  return etcd;
}

/** With the fields that schema.ts adds. */
interface StatusReply extends IStatusResponse {
  storageVersion?: string;
  downgradeInfo?: { enabled: boolean; targetVersion: string } | null;
}

function toStatus(reply: StatusReply): EtcdStatus {
  return {
    memberId: hex(reply.header.member_id),
    clusterId: hex(reply.header.cluster_id),
    version: reply.version,
    leaderId: reply.leader === NO_LEADER ? undefined : hex(reply.leader),
    raftTerm: Number(reply.raftTerm),
    raftIndex: Number(reply.raftIndex),
    raftAppliedIndex: Number(reply.raftAppliedIndex),
    revision: Number(reply.header.revision),
    dbSize: Number(reply.dbSize),
    dbSizeInUse: Number(reply.dbSizeInUse),
    isLearner: reply.isLearner,
    errors: reply.errors,
    ...(reply.storageVersion && { storageVersion: reply.storageVersion }),
    ...(reply.downgradeInfo?.enabled && { downgradeTo: reply.downgradeInfo.targetVersion }),
  };
}

function toMember({ ID, name, peerURLs, clientURLs, isLearner }: IMember): EtcdMember {
  return { id: hex(ID), name, peerUrls: peerURLs, clientUrls: clientURLs, learner: isLearner };
}

function toAlarm({ memberID, alarm }: IAlarmMember): EtcdAlarm {
  // An alarm that is newer than etcd3's schema arrives as a number.
  return { memberId: hex(memberID), alarm: String(alarm).toUpperCase() };
}
