/** IDs are unpadded hex, as etcdctl prints them. Fields that an old etcd lacks are 0, false or empty. */
export interface EtcdStatus {
  memberId: string;
  clusterId: string;
  version: string;
  leaderId: string | undefined;
  /** Set by a member that was asked without a login, which does not say who its leader is. */
  hasLeader?: boolean;
  raftTerm: number;
  raftIndex: number;
  raftAppliedIndex: number;
  revision: number;
  dbSize: number;
  dbSizeInUse: number;
  isLearner: boolean;
  errors: string[];
  /** From 3.6 on: the version whose form its data has. */
  storageVersion?: string;
  /** From 3.6 on: the version that a downgrade is enabled to. */
  downgradeTo?: string;
}

export interface EtcdMember {
  id: string;
  /** Empty until the member has started once. */
  name: string;
  peerUrls: string[];
  clientUrls: string[];
  learner: boolean;
}

export interface EtcdAlarm {
  memberId: string;
  /** `NOSPACE` or `CORRUPT`. */
  alarm: string;
}

export interface PageRequest {
  from: Buffer;
  /** The first key beyond the range, or a zero byte for a range with no end. */
  to: Buffer;
  limit: number;
  /** The default is the latest. */
  revision?: number;
}

export interface Page {
  /** The values are not kept, as they may be secrets. */
  entries: { key: Buffer; valueBytes: number }[];
  /** Of all keys in the range, beyond the limit too. */
  count: number;
  revision: number;
}

/** One member's API. Every call has a deadline, 3 s unless noted, is sent once, and fails with an EtcdError. */
export interface Etcd {
  status(timeoutMs?: number): Promise<EtcdStatus>;
  /** The member's own view, which it gives without quorum too. */
  members(timeoutMs?: number): Promise<EtcdMember[]>;
  /** A linearizable read, which proves quorum. */
  read(timeoutMs?: number): Promise<{ revision: number }>;
  /**
   * Proves that the cluster commits a write, by granting a lease and revoking it, which leaves no key. Fails without
   * quorum, and under a NOSPACE or CORRUPT alarm. The deadline is for both calls together.
   */
  commitWrite(timeoutMs?: number): Promise<void>;
  countKeys(timeoutMs?: number): Promise<number>;
  /** The first keys of a range, from the member's own copy, which needs no quorum. Only over gRPC. */
  page?(request: PageRequest): Promise<Page>;
  /** etcd 3.2 and 3.3 ignore `learner`, and add a voter. */
  addMember(peerUrls: string[], learner: boolean, timeoutMs?: number): Promise<{ id: string; members: EtcdMember[] }>;
  promote(id: string, timeoutMs?: number): Promise<void>;
  removeMember(id: string, timeoutMs?: number): Promise<void>;
  updateMember(id: string, peerUrls: string[], timeoutMs?: number): Promise<void>;
  /** Only the leader accepts this. */
  moveLeader(id: string, timeoutMs?: number): Promise<void>;
  /** The version that the members have agreed to speak, such as `3.6.0`. */
  clusterVersion(timeoutMs?: number): Promise<string>;
  /** `version` is a minor version, such as `3.6`. */
  enableDowngrade(version: string, timeoutMs?: number): Promise<void>;
  /** It succeeds where none is enabled too. */
  cancelDowngrade(timeoutMs?: number): Promise<void>;
  alarms(timeoutMs?: number): Promise<EtcdAlarm[]>;
  disarm(memberId: string, alarm: string, timeoutMs?: number): Promise<void>;
  /** Returns once the old revisions are gone from this member's database. */
  compact(revision: number, timeoutMs?: number): Promise<void>;
  defragment(timeoutMs?: number): Promise<void>;
  hashKV(revision: number, timeoutMs?: number): Promise<{ hash: number; compactRevision: number }>;
  /** The file that `etcdctl snapshot save` writes. The deadline, 30 s, is for each chunk. */
  snapshot(timeoutMs?: number): AsyncIterable<Buffer>;
  close(): void;
}
