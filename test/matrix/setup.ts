import type { Flavour } from '../lab/boot.js';
import type { Cluster, EtcdVersion, Host, KeyPair, Lab } from '../lab/index.js';
import type { JobName } from './jobs.js';

/** Jobs that quorate may refuse on a layout. Any other refusal fails its cell. */
export interface Refusal {
  /** Why they cannot be done there, for the table. */
  because: string;
  /** What quorate's answer to each of them must say. */
  says: Partial<Record<JobName, RegExp>>;
}

export interface Installed {
  cluster: Cluster;
  /** The CA that the members begin with. */
  ca?: KeyPair;
}

/** A row of the matrix: a layout, with what its owner would do around it. */
export interface Setup {
  /** Whose layout it is, and what is special about it. */
  source: string;
  version: EtcdVersion;
  /** `hosts` are the first one or all three. */
  install(lab: Lab, hosts: Host[]): Promise<Installed>;
  flavour?: Flavour;
  /** Makes the hosts' names fully qualified. */
  domain?: string;
  /** What a blank host gets before it can be a member. */
  prepare?(host: Host): Promise<void>;
  /** The installer's own inventory. By default it is `[etcd]` with the hosts' names. */
  inventory?(lab: Lab, hosts: Host[]): string;
  /** What that inventory calls a host. */
  inventoryName?(host: Host): string;
  /** The name that the installer would give to a joiner. */
  joinerName?(host: Host, index: number): string;
  /** A shell test that must hold on every member after every job, to show that the layout was kept. */
  keeps?: string;
  /** A risk that a job has on this layout alone, and that its owner allows. */
  risks?: Partial<Record<JobName, string>>;
  refusal?: Refusal;
}
