import protobuf from 'protobufjs';

/**
 * The fields of etcd's API that quorate uses, which are the same from 3.2 on. The whole API takes ten times as long to load.
 * A field that a reply has beyond these is skipped, and one that an old etcd lacks is 0, false or empty.
 */
const SCHEMA = `syntax = "proto3";
package etcdserverpb;

service KV {
  rpc Range (RangeRequest) returns (RangeResponse);
  rpc Compact (CompactionRequest) returns (Empty);
}
service Lease {
  rpc LeaseGrant (LeaseGrantRequest) returns (LeaseGrantResponse);
  rpc LeaseRevoke (LeaseRevokeRequest) returns (Empty);
}
service Cluster {
  rpc MemberList (Empty) returns (MemberListResponse);
  rpc MemberAdd (MemberAddRequest) returns (MemberAddResponse);
  rpc MemberUpdate (MemberRequest) returns (Empty);
  rpc MemberPromote (MemberRequest) returns (Empty);
  rpc MemberRemove (MemberRequest) returns (Empty);
}
service Maintenance {
  rpc Status (Empty) returns (StatusResponse);
  rpc Alarm (AlarmRequest) returns (AlarmResponse);
  rpc MoveLeader (MemberRequest) returns (Empty);
  rpc Defragment (Empty) returns (Empty);
  rpc HashKV (HashKVRequest) returns (HashKVResponse);
  rpc Snapshot (Empty) returns (stream SnapshotResponse);
}
service Auth {
  rpc Authenticate (AuthenticateRequest) returns (AuthenticateResponse);
}

message Empty {}
message Header { uint64 clusterId = 1; uint64 memberId = 2; int64 revision = 3; }

message RangeRequest { bytes key = 1; bytes rangeEnd = 2; bool serializable = 7; bool countOnly = 9; }
message RangeResponse { Header header = 1; int64 count = 4; }
message CompactionRequest { int64 revision = 1; bool physical = 2; }

message LeaseGrantRequest { int64 ttl = 1; }
message LeaseGrantResponse { int64 id = 2; }
message LeaseRevokeRequest { int64 id = 1; }

message Member { uint64 id = 1; string name = 2; repeated string peerUrls = 3; repeated string clientUrls = 4; bool learner = 5; }
message MemberRequest { uint64 id = 1; repeated string peerUrls = 2; }
message MemberListResponse { repeated Member members = 2; }
message MemberAddRequest { repeated string peerUrls = 1; bool learner = 2; }
message MemberAddResponse { Member member = 2; repeated Member members = 3; }

message StatusResponse {
  Header header = 1; string version = 2; int64 dbSize = 3; uint64 leader = 4; uint64 raftIndex = 5; uint64 raftTerm = 6;
  uint64 raftAppliedIndex = 7; repeated string errors = 8; int64 dbSizeInUse = 9; bool isLearner = 10;
}
enum AlarmAction { GET = 0; DEACTIVATE = 2; }
enum AlarmType { NONE = 0; NOSPACE = 1; CORRUPT = 2; }
message Alarm { uint64 memberId = 1; AlarmType alarm = 2; }
message AlarmRequest { AlarmAction action = 1; uint64 memberId = 2; AlarmType alarm = 3; }
message AlarmResponse { repeated Alarm alarms = 2; }
message HashKVRequest { int64 revision = 1; }
message HashKVResponse { uint32 hash = 2; int64 compactRevision = 3; }
message SnapshotResponse { bytes blob = 3; }

message AuthenticateRequest { string name = 1; string password = 2; }
message AuthenticateResponse { string token = 2; }`;

/** A 64-bit number, in decimal. */
type Long = string;
type Header = Record<'clusterId' | 'memberId' | 'revision', Long>;
type Counter = 'dbSize' | 'dbSizeInUse' | 'leader' | 'raftIndex' | 'raftTerm' | 'raftAppliedIndex';

export interface WireMember {
  id: Long;
  name: string;
  peerUrls: string[];
  clientUrls: string[];
  learner: boolean;
}

export interface Replies {
  'KV.Range': { header: Header; count: Long };
  'KV.Compact': object;
  'Lease.LeaseGrant': { id: Long };
  'Lease.LeaseRevoke': object;
  'Cluster.MemberList': { members: WireMember[] };
  'Cluster.MemberAdd': { member: WireMember; members: WireMember[] };
  'Cluster.MemberUpdate': object;
  'Cluster.MemberPromote': object;
  'Cluster.MemberRemove': object;
  'Maintenance.Status': Record<Counter, Long> & {
    header: Header;
    version: string;
    errors: string[];
    isLearner: boolean;
  };
  'Maintenance.Alarm': { alarms: { memberId: Long; alarm: string | number }[] };
  'Maintenance.MoveLeader': object;
  'Maintenance.Defragment': object;
  'Maintenance.HashKV': { hash: number; compactRevision: Long };
  'Maintenance.Snapshot': { blob: Buffer };
  'Auth.Authenticate': { token: string };
}

export type Method = keyof Replies;

const { root } = protobuf.parse(SCHEMA);

/** A method's path, encoder and decoder, in the order in which gRPC's client takes them. */
export function wire<M extends Method>(method: M): [string, (request: object) => Buffer, (data: Buffer) => Replies[M]] {
  const [service = '', name = ''] = method.split('.');
  const { requestType, responseType } = root.lookupService(service).get(name) as protobuf.Method;
  const [request, reply] = [root.lookupType(requestType), root.lookupType(responseType)];
  return [
    `/etcdserverpb.${service}/${name}`,
    (fields) => Buffer.from(request.encode(request.fromObject(fields)).finish()),
    (data) => reply.toObject(reply.decode(data), { longs: String, enums: String, defaults: true }) as Replies[M],
  ];
}
