import type { Cluster } from '../model/cluster/cluster.js';
import type { Desired } from '../model/facts/desired.js';
import type { Advice, ControllerFacts, Facts } from '../model/facts/facts.js';
import type { Draft, Scope } from '../procedures/draft.js';
import type { Fleet } from '../remote/fleet.js';
import type { Running } from '../remote/shell.js';
import type { Params, StepKind } from '../steps/step.js';

/** Who changes a cluster's members: quorate itself, or a controller that quorate asks to. */
export interface Owner {
  name: string;
  /**
   * Set for a controller, which writes the members' files, issues their certificates and configures their clients.
   * It says what to use for each job that would work behind its back.
   */
  instead?: Record<Job, string>;
  /** How a refusal begins, if not with "NAME owns these members". */
  owns?: string;
  /** What a restore on this platform needs besides a snapshot. */
  backupCaveat?: Advice;
  /** The kinds of step that only this owner plans. */
  steps: StepKind<Params>[];

  /** Runs before any host is contacted. If it answers, it has filled in `facts` and given the fleet its way to etcd. */
  lookWithoutSsh?(
    desired: Desired,
    facts: Facts,
    fleet: Fleet,
    lock?: SharedLock,
  ): Promise<ControllerFacts | undefined>;
  /** Runs once the hosts are known. If they are its own, it gives its records, which then enter the verdicts. */
  look?(cluster: Cluster, fleet: Fleet): Promise<ControllerFacts | undefined>;

  /** Brings back members that have their data. */
  repair(draft: Draft, scope: Scope): void;
  /** Makes voters of wanted hosts. */
  join(draft: Draft, scope: Scope, skipUnreachable: boolean): void;
  /** Removes dead members. With `rejoining`, also those whose hosts are wanted. */
  removeDead(draft: Draft, scope: Scope, rejoining: boolean): void;
  /** Removes the member of `-e member=HOST`, so that it can join again. */
  replace(draft: Draft): void;
  retire(draft: Draft, scope: Scope): void;
  /** Takes away what the work needed, and says what is still wrong. */
  finish(draft: Draft): void;
  /** Calls off what an earlier run left unfinished. */
  abandon(draft: Draft): void;
}

export type Job = 'certificates' | 'tls' | 'restart' | 'upgrade' | 'recovery' | 'bootstrap';

/** The run's lock, for a controller that keeps one for all hosts at once. */
export interface SharedLock {
  /** `stdin` gets a line at each heartbeat, and ends at the release. The lock is lost when `done` settles. */
  takeShared(hosts: string[], take: (holder: string) => Promise<Pick<Running, 'stdin' | 'done'>>): Promise<void>;
}
