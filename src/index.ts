// quorate as a library. The command line is a user of it, and has no rule of safety of its own.
export type { Use } from '../roles/role.js';
export { readSnapshot, type SnapshotSummary } from './database/snapshot.js';
export type { Consistency } from './discovery/hashes.js';
export type { DoctorCode, DoctorFinding } from './doctor/finding.js';
export { type Applied, type ApplyOptions, apply } from './executor/apply.js';
export {
  type ClientCertificate,
  type ClientCertificateOptions,
  clientCertificate,
} from './executor/client-certificate.js';
export { eachCluster, type OfCluster } from './executor/clusters.js';
export { type Discovered, type DiscoverOptions, discover } from './executor/discover.js';
export { type Diagnosis, type DoctorOptions, doctor } from './executor/doctor.js';
export { type EtcdctlOptions, type EtcdctlResult, etcdctl } from './executor/etcdctl.js';
export type { Task } from './executor/execute.js';
export { Blocked } from './executor/gates.js';
export { type History, history } from './executor/history/index.js';
export { type Look, look, plan } from './executor/look.js';
export type { LookOptions, Options } from './executor/session.js';
export type { Cluster, Row } from './model/cluster/cluster.js';
export { QuorateError, Refusal } from './model/errors.js';
export type { Facts } from './model/facts/facts.js';
export { type Finding, isBlocked, type Plan, type PlannedStep, RISKS, type Risk } from './model/plan.js';
export type { OwnDraft, OwnRole } from './planner/own-role.js';
export { type SavedPlan, savePlan } from './planner/plan-file.js';
export type { Status } from './planner/status.js';
