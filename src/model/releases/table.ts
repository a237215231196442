// All that quorate knows of etcd's releases. No other file compares a version of etcd with a number of its own.
// The sources are etcd's changelogs, its guides to each upgrade and downgrade, and the flags in its source.

/** The first release that has each feature. Where it was brought back to an older minor version, that one's comes first. */
export const FEATURES = {
  'move-leader': ['3.3.0'],
  'hash-keys': ['3.3.0'],
  /** Before, a read that was sent to a leader who then left holds up all later reads on that member. */
  'reads-outlive-leader': ['3.3.0'],
  /** 3.3 takes a request for a learner and silently adds a voter, so only the version can tell. */
  learners: ['3.4.0'],
  /** Its tools can restore a snapshot with the revision bumped. */
  'bump-revision': ['3.4.27', '3.5.10'],
  /** etcdctl no longer restores a snapshot. */
  'restore-needs-etcdutl': ['3.6.0'],
  /** A cluster of it can be told to go back one minor version. */
  downgrade: ['3.6.0'],
} satisfies Record<string, string[]>;

export type Feature = keyof typeof FEATURES;

/** What a plan takes a member to run where no program and no member says. */
export const PRESUMED_VERSION = '3.4.0';

/** A minor version, and what a cluster must be like before its first member runs it. */
export interface Series {
  /** The latest patch release that this table was brought up to. */
  newest: string;
  /** It gets no more fixes. */
  ended?: boolean;
  /** The least that etcd's maintainers advise for production. */
  leastForProduction?: string;
  /** The release of the minor version before it that every member must run, and what goes wrong otherwise. */
  floor?: { release: string; because: string };
  /** It has no v2 API, and panics on keys that were written through it. */
  refusesV2Keys?: boolean;
  /** It takes the members from the database, where earlier releases went by the v2 store. */
  readsMembersFromDatabase?: boolean;
  /** The v2 requests that it cannot replay from the log: those of clients, or etcd's own too. */
  cannotReplay?: 'v2-of-clients' | 'any-v2';
  /** What changes for the cluster's users. */
  caveat?: { what: string; advice: string };
}

export const SERIES: Record<string, Series> = {
  '3.2': { newest: '3.2.32', ended: true },
  '3.3': { newest: '3.3.27', ended: true },
  '3.4': {
    newest: '3.4.45',
    ended: true,
    leastForProduction: '3.4.22',
    caveat: {
      what: 'turns the v2 API off by default',
      advice: 'If a client still uses it, set enable-v2 on the members first.',
    },
  },
  '3.5': {
    newest: '3.5.37',
    leastForProduction: '3.5.6',
    caveat: {
      what: 'replicates a new password in a form that 3.4 does not read',
      advice: 'If authentication is on, add no user and change no password until every member runs 3.5.',
    },
  },
  '3.6': {
    newest: '3.6.18',
    floor: { release: '3.5.32', because: 'earlier ones leave removed members and promoted learners wrongly stored' },
    refusesV2Keys: true,
    readsMembersFromDatabase: true,
    cannotReplay: 'v2-of-clients',
  },
  '3.7': {
    newest: '3.7.5',
    floor: { release: '3.6.11', because: 'earlier ones may not work beside it' },
    // 3.7.4 and later pass over etcd's own v2 requests, but the members may yet be moved to an earlier 3.7.
    cannotReplay: 'any-v2',
  },
};

export interface Fault {
  kind: 'data' | 'membership' | 'clients' | 'security';
  /** It follows "etcd 3.5.1". */
  what: string;
  /** For each run of releases that has it: the first of them, and the release that fixed it. */
  affects: [from: string, fixedIn: string][];
  /** The work of quorate's that meets it. */
  job?: 'learners' | 'force-new-cluster' | 'enable-tls';
}

/** Each minor version from its first release, up to the one of its own that has the fix. */
function until(...fixes: string[]): Fault['affects'] {
  return fixes.map((fix) => [fix.replace(/\d+$/, '0'), fix]);
}

export const FAULTS: Fault[] = [
  { kind: 'data', what: 'can lose committed writes on a member that is killed under load', affects: until('3.5.3') },
  { kind: 'data', what: 'can lose an acknowledged write in a cluster of one member', affects: until('3.5.5') },
  {
    kind: 'data',
    what: 'can end up at another revision than its peers after a crash during defragmentation',
    affects: until('3.5.6'),
  },
  {
    kind: 'data',
    what: "can corrupt its database if the leader's snapshot arrives during defragmentation",
    affects: until('3.4.38', '3.5.23', '3.6.5'),
  },
  {
    kind: 'data',
    what: 'can let members differ after a transaction that reads at a given revision',
    affects: [['3.5.0', '3.7.0']],
  },
  {
    kind: 'membership',
    what: 'does not record a promotion in its v3 store, which breaks a later upgrade straight to 3.6',
    affects: [['3.5.1', '3.5.20']],
    job: 'learners',
  },
  {
    kind: 'membership',
    what: 'can take over, from an older member, a v3 store that lacks a promotion',
    affects: [['3.5.20', '3.5.24']],
  },
  {
    kind: 'membership',
    what: 'can promote a learner that never started (quorate checks this itself)',
    affects: until('3.4.24', '3.5.7'),
    job: 'learners',
  },
  {
    kind: 'membership',
    what: 'can leave old members or learners in the list of a forced new cluster',
    affects: until('3.5.25'),
    job: 'force-new-cluster',
  },
  {
    kind: 'membership',
    what: 'can leave learners in the list of a forced new cluster',
    affects: until('3.6.6'),
    job: 'force-new-cluster',
  },
  {
    kind: 'membership',
    what: 'can fail to start while it replays a promotion',
    affects: until('3.6.4'),
    job: 'learners',
  },
  {
    kind: 'membership',
    what: 'can keep removed members in its v3 store, which return after an upgrade to 3.6',
    affects: until('3.5.26'),
  },
  { kind: 'membership', what: 'promotes a learner whose peer URL is changed', affects: until('3.5.31', '3.6.12') },
  {
    kind: 'clients',
    what: 'can, by chance at a start, refuse plain gRPC on a port that serves TLS too',
    affects: [
      ['3.3.0', '3.4.25'],
      ['3.5.0', '3.5.8'],
    ],
    job: 'enable-tls',
  },
  { kind: 'security', what: 'keeps a password after a login (CVE-2021-28235)', affects: until('3.4.25', '3.5.8') },
  {
    kind: 'security',
    what: 'lets users past its authorisation (CVE-2026-33413, CVE-2026-33343)',
    affects: until('3.4.42', '3.5.28', '3.6.9'),
  },
  {
    kind: 'security',
    what: 'lets a put inside a transaction past its authorisation (CVE-2026-44283), which does not concern Kubernetes',
    affects: until('3.4.44', '3.5.30', '3.6.11'),
  },
  {
    kind: 'security',
    what: 'ignores the revocation list where listen-client-http-urls is set (GHSA-3wh4-j44w-pg92)',
    affects: until('3.5.32', '3.6.13'),
  },
  {
    kind: 'security',
    what: 'has no timeout on TLS handshakes (GHSA-6vch-q96h-7gc3), and lets a watch reveal keys beyond a grant',
    affects: until('3.5.33', '3.6.14', '3.7.1'),
  },
];

/** A setting that some minor version from 3.2 to 3.7 does not take. All others are taken by each. */
export interface Lifetime {
  /** The first minor version that takes it. */
  since?: string;
  /** The first that no longer does. */
  removedIn?: string;
  /** Set where only this value has that lifetime, and not the setting. */
  value?: string;
  /** The setting that does its job afterwards, with the same value. */
  successor?: string;
  /** The entry of `feature-gates` that does. */
  gate?: string;
  /** What stands for it afterwards, where it is true. */
  ifTrue?: Record<string, string>;
  /** Nothing that a running member does is lost with it. */
  idle?: boolean;
  /** Clients may depend on it, so only the operator may turn it off. */
  servesClients?: boolean;
}

function each(names: string, lifetime: Lifetime): Record<string, Lifetime> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, lifetime]));
}

/** 3.6 takes each of these with `experimental-` before it and without, and 3.7 only without. */
function graduated(since: string, names: string): Record<string, Lifetime> {
  return Object.fromEntries(
    names.split(/\s+/).flatMap((name) => [
      [`experimental-${name}`, { since, removedIn: '3.7', successor: name }],
      [name, { since: '3.6' }],
    ]),
  );
}

export const SETTINGS: Record<string, Lifetime> = {
  ...each('auto-compaction-mode client-crl-file listen-metrics-urls max-txn-ops peer-cert-allowed-cn peer-crl-file', {
    since: '3.3',
  }),

  ...each(
    `auth-token-ttl backend-batch-interval backend-batch-limit bcrypt-cost client-cert-allowed-hostname discovery-srv-name
    host-whitelist log-level log-outputs max-concurrent-streams peer-cert-allowed-hostname pre-vote`,
    { since: '3.4' },
  ),
  'ca-file': { removedIn: '3.4', successor: 'trusted-ca-file' },
  'peer-ca-file': { removedIn: '3.4', successor: 'peer-trusted-ca-file' },

  ...each(
    `backend-bbolt-freelist-type client-cert-file client-key-file enable-log-rotation log-rotation-config-json
    peer-client-cert-file peer-client-key-file raft-read-timeout raft-write-timeout self-signed-cert-validity
    socket-reuse-address socket-reuse-port`,
    { since: '3.5' },
  ),
  debug: { removedIn: '3.5', ifTrue: { 'log-level': 'debug' }, idle: true },
  'experimental-backend-bbolt-freelist-type': {
    since: '3.4',
    removedIn: '3.5',
    successor: 'backend-bbolt-freelist-type',
  },
  'log-output': { removedIn: '3.5', successor: 'log-outputs' },
  'log-package-levels': { removedIn: '3.5' },
  logger: { removedIn: '3.5', value: 'capnslog', idle: true },

  ...each(
    `discovery-cacert discovery-cert discovery-dial-timeout discovery-endpoints discovery-insecure-skip-tls-verify
    discovery-insecure-transport discovery-keepalive-time discovery-keepalive-timeout discovery-key discovery-password
    discovery-request-timeout discovery-token discovery-user`,
    { since: '3.6', idle: true },
  ),
  ...each('feature-gates log-format max-learners', { since: '3.6' }),
  'enable-v2': { removedIn: '3.6', idle: true, servesClients: true },
  'experimental-enable-v2v3': { since: '3.3', removedIn: '3.6', idle: true, servesClients: true },
  // A member that has data never becomes a proxy.
  ...each('proxy proxy-dial-timeout proxy-failure-wait proxy-read-timeout proxy-refresh-interval proxy-write-timeout', {
    removedIn: '3.6',
    idle: true,
  }),
  'v2-deprecation': { removedIn: '3.6', value: 'not-yet', idle: true },

  ...each('discovery discovery-proxy', { removedIn: '3.7', idle: true }),
  ...graduated('3.3', 'corrupt-check-time'),
  ...graduated(
    '3.4',
    'compaction-batch-limit peer-skip-client-san-verification warning-apply-duration watch-progress-notify-interval',
  ),
  ...graduated(
    '3.5',
    `bootstrap-defrag-threshold-megabytes compact-hash-check-time compaction-sleep-interval distributed-tracing-address
    distributed-tracing-instance-id distributed-tracing-sampling-rate distributed-tracing-service-name
    downgrade-check-time enable-distributed-tracing memory-mlock snapshot-catchup-entries`,
  ),
  ...graduated('3.6', 'warning-unary-request-duration'),
  'experimental-compact-hash-check-enabled': { since: '3.5', removedIn: '3.7', gate: 'CompactHashCheck' },
  'experimental-enable-lease-checkpoint': { since: '3.4', removedIn: '3.7', gate: 'LeaseCheckpoint' },
  'experimental-enable-lease-checkpoint-persist': { since: '3.5', removedIn: '3.7', gate: 'LeaseCheckpointPersist' },
  'experimental-initial-corrupt-check': { since: '3.3', removedIn: '3.7', gate: 'InitialCorruptCheck' },
  'experimental-stop-grpc-service-on-defrag': { since: '3.5', removedIn: '3.7', gate: 'StopGRPCServiceOnDefrag' },
  'experimental-txn-mode-write-with-shared-buffer': {
    since: '3.5',
    removedIn: '3.7',
    gate: 'TxnModeWriteWithSharedBuffer',
  },
};

/** What etcd's config file calls a setting, where that is not the flag's name. */
export const CONFIG_FILE_NAMES: Record<string, string> = {
  'experimental-snapshot-catchup-entries': 'experimental-snapshot-catch-up-entries',
};

/** The entries of `feature-gates` that came after the setting itself, by the first minor version that takes each. */
export const LATER_GATES: Record<string, string> = { FastLeaseKeepAlive: '3.7', PriorityRequest: '3.7' };
