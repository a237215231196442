import type { Role } from '../../roles/role.js';
import type { Cluster } from '../model/cluster/cluster.js';
import type { Desired } from '../model/facts/desired.js';
import type { ControllerFacts, Facts } from '../model/facts/facts.js';
import type { Fleet } from '../remote/fleet.js';
import type { Running } from '../remote/shell.js';
import type { Params, StepKind } from '../steps/step.js';

/** A platform whose controller owns the members: it writes their files, issues their certificates, and lists them. */
export interface Controller {
  name: string;
  /** Runs before any host is contacted. If it answers, it has filled in `facts`, and none is. */
  lookWithoutSsh?(
    desired: Desired,
    facts: Facts,
    fleet: Fleet,
    lock?: SharedLock,
  ): Promise<ControllerFacts | undefined>;
  /** Runs once the hosts are known, and answers if they are its own. */
  look(cluster: Cluster, fleet: Fleet): Promise<ControllerFacts | undefined>;
  /** What it plans in place of these roles. */
  roles: Record<string, Role['plan']>;
  /** What to use in place of the roles that it refuses. */
  instead: Record<'certificates' | 'restart' | 'upgrade' | 'recovery' | 'bootstrap', string>;
  steps: StepKind<Params>[];
}

/** The run's lock, for a controller that keeps one for all hosts at once. */
export interface SharedLock {
  /** `stdin` gets a line at each heartbeat, and ends at the release. The lock is lost when `done` settles. */
  takeShared(hosts: string[], take: (holder: string) => Promise<Pick<Running, 'stdin' | 'done'>>): Promise<void>;
}
