/** What is known of one Patroni besides its use of etcd. */
export interface PatroniNode {
  /** Names its PostgreSQL cluster. A pause holds for all the nodes of one scope. */
  scope: string;
  /** Absent if its REST API does not answer, or wants a client certificate. */
  state?: PatroniState;
}

export interface PatroniState {
  /** Patroni's maintenance mode, in which it neither demotes, promotes nor starts PostgreSQL. */
  paused: boolean;
  /** It runs the primary, or leads a standby cluster. */
  primary: boolean;
  postgresRuns: boolean;
  /** Some node holds the leader key in etcd. */
  hasLeader: boolean;
  /** It has reached etcd within the lifetime of that key. */
  reachesEtcd: boolean;
}

/** One Patroni, as a step names it. */
export interface PatroniAddress {
  host: string;
  client: string;
}
