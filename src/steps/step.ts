import type { Writable } from 'node:stream';
import type { Cluster } from '../model/cluster/cluster.js';
import type { KeySpec } from '../model/facts/certificate.js';
import type { Facts } from '../model/facts/facts.js';
import type { Finding, Risk, RiskFinding } from '../model/plan.js';
import type { Authority } from '../pki/issue.js';
import type { Fleet } from '../remote/fleet.js';
import type { Journal } from './support/journal.js';

export interface Params {
  host: string | null;
}

/** One kind of step. Its parameters are plain JSON: they are all that a saved plan keeps. */
export interface StepKind<P extends Params> {
  kind: string;
  sign: '+' | '-' | '~';
  describe(params: P, before: Cluster): string;
  /** Changes `facts`, a copy of `before.facts`, as running the step would change the hosts. */
  simulate(params: P, facts: Facts, before: Cluster): void;
  /** The one host whose certificate files and owed restarts are all that `simulate` changes, beside adding certificates. It only saves time. */
  changesOnly?(params: P): string | undefined;
  /** The keys that `run` will make. */
  keys?(params: P): KeySpec[];
  /** Slow work that changes nothing. It comes before the live check, which must be fresh when `run` begins. */
  warmUp?(params: P, before: Cluster, fleet: Fleet): Promise<void>;
  /** Shows that `run` can succeed, and rejects if not. It leaves the cluster alone, and also comes before the live check. */
  prove?(params: P, live: Live): Promise<void>;
  run(params: P, live: Live): Promise<void>;
  edits?(params: P, before: Cluster): Edit[];
  /** What the step may cost, whoever has planned it. Procedures add the risks of their own steps to these. */
  risks?(params: P, before: Cluster): RiskFinding[];
  /** Why it may not run on this cluster at all. */
  objections?(params: P, before: Cluster): Finding[];
  /** It touches a member or the membership, so the live cluster is checked against the model first. */
  guarded?: boolean;
  /** It changes nothing on any host, so it can break no invariant. */
  readOnly?: boolean;
  /** The host's member is down during the step. */
  pauses?: boolean;
  /** So is all else on the host. */
  stopsHost?: boolean;
  /** The risk under which it may give up quorum. Without one, that is refused. */
  quorumRisk?: Risk;
  /** A snapshot must come earlier in the plan. */
  needsSnapshot?(params: P, before: Cluster): boolean;
  /** It puts a setting back, so it runs even if an earlier step fails or the run is interrupted. */
  always?: boolean;
  /** It prepares a host that runs nothing yet, so it may run beside other such steps. */
  staging?(params: P, before: Cluster): boolean;
}

export interface Edit {
  path: string;
  before: string;
  after: string;
}

/** What etcd_sign_command has given before the run's first step. */
export interface SignedAhead {
  /** Certificates with their keys, by `orderKey`. */
  pairs: Map<string, Authority>;
  /** The certificate of a CA that the plan could not know, by the fingerprint that stands for it there. */
  cas: Map<string, string>;
}

/** What a running step can use. */
export interface Live {
  /** The model before and after this step. */
  before: Cluster;
  after: Cluster;
  fleet: Fleet;
  journal: Journal;
  /** CAs that this run has made, by the fingerprint that stands for them in the plan. */
  authorities: Map<string, Authority>;
  signed?: SignedAhead;
  /** When this run last started a member, by `performance.now()`. */
  lastStart: { at: number };
  /** For a long wait that is safe to leave. */
  interrupted?: AbortSignal;
  /** Where `dest=-` sends a snapshot. */
  output?: Writable;
  progress(text: string): void;
  /** Says what must not be missed, as progress may be. */
  notice?(text: string): void;
}
