// The names whose values quorate may keep and show. Any other value in a host's files may be a secret.

/** etcd's settings from 3.2 to 3.7. The credentials and URLs for discovery are left out, as they are secrets. */
const SETTINGS = new Set(
  `advertise-client-urls auth-token auth-token-ttl auto-compaction-mode auto-compaction-retention backend-batch-interval
  backend-batch-limit backend-bbolt-freelist-type bcrypt-cost bootstrap-defrag-threshold-megabytes cipher-suites
  compact-hash-check-time compaction-batch-limit compaction-sleep-interval config-file corrupt-check-time cors data-dir
  debug discovery-fallback discovery-srv discovery-srv-name distributed-tracing-address distributed-tracing-instance-id
  distributed-tracing-sampling-rate distributed-tracing-service-name downgrade-check-time election-timeout
  enable-distributed-tracing enable-grpc-gateway enable-log-rotation enable-pprof enable-v2 feature-gates
  force-new-cluster grpc-keepalive-interval grpc-keepalive-min-time grpc-keepalive-timeout heartbeat-interval
  host-whitelist initial-advertise-peer-urls initial-cluster initial-cluster-state initial-cluster-token
  initial-election-tick-advance listen-client-http-urls listen-client-urls listen-metrics-urls listen-peer-urls log-format
  log-level log-output log-outputs log-package-levels log-rotation-config-json logger max-concurrent-streams max-learners
  max-request-bytes max-snapshots max-txn-ops max-wals memory-mlock metrics name
  pre-vote proxy proxy-dial-timeout proxy-failure-wait proxy-read-timeout proxy-refresh-interval proxy-write-timeout
  quota-backend-bytes raft-read-timeout raft-write-timeout self-signed-cert-validity snapshot-catchup-entries
  snapshot-count socket-options.reuse-address socket-options.reuse-port socket-reuse-address socket-reuse-port
  strict-reconfig-check tls-max-version tls-min-version
  unsafe-no-fsync unsupported-arch v2-deprecation wal-dir warning-apply-duration warning-unary-request-duration
  watch-progress-notify-interval`.split(/\s+/),
);
/** Each port has these, and a config file nests them without the prefix. */
const TLS_SETTING =
  /^(peer-)?((client-)?(cert|key|crl)-file|(trusted-)?ca-file|client-cert-auth|auto-tls|((client-)?cert-)?allowed-(cn|hostname)|skip-client-san-verification)$/;
/** Variables that installers put beside etcd's own, and that a reviewer of a plan will want to read. */
const OTHER_VARIABLE = /^(ETCDCTL_(API|ENDPOINTS|CACERT|CERT|KEY|(CA|CERT|KEY)_FILE)|GO(MAXPROCS|GC|MEMLIMIT))$/;

export function isAllowedSetting(name: string): boolean {
  return SETTINGS.has(name) || TLS_SETTING.test(name) || name.startsWith('experimental-');
}

/** The prefix proves nothing: installers keep passwords in variables such as ETCD_ROOT_PASSWORD. */
export function isAllowedVariable(name: string): boolean {
  const setting = /^ETCD_([A-Z0-9_]+)$/.exec(name)?.[1]?.toLowerCase().replaceAll('_', '-');
  return setting === undefined ? OTHER_VARIABLE.test(name) : isAllowedSetting(setting);
}

/** A unit's directives, other than its commands and its environment. */
export const ALLOWED_DIRECTIVE =
  /^(Description|Documentation|After|Before|Wants|Requires\w*|Conflicts|PartOf|BindsTo|WantedBy|RequiredBy|Alias|Type|User|Group|DynamicUser|SupplementaryGroups|EnvironmentFile|\w+Director(y|yMode|ies)|\w+Paths|ConditionPath\w+|Restart\w*|Timeout\w+|StartLimit\w+|Limit[A-Z]+|Kill\w+|Nice|OOM\w+|(IO|CPU|Memory|Tasks)\w+|Slice|UMask|NotifyAccess|PermissionsStartOnly|RemainAfterExit|Standard(Output|Error)|Syslog\w+|(Protect|Private|Restrict)\w+|NoNewPrivileges|LockPersonality|\w*Capabilit\w+|SystemCall\w+)$/;

/** A pod's fields, other than its commands and its environment, by their path with the positions in lists left out. */
export const ALLOWED_POD_FIELD =
  /^(apiVersion|kind|metadata\.(name|namespace|labels\.(component|tier|k8s-app)|annotations\..*\/etcd\.advertise-client-urls)|spec\.(hostNetwork|priority|priorityClassName|restartPolicy|securityContext\..+|volumes\.(name|hostPath\.\w+)|(initC|c)ontainers\.(name|image|imagePullPolicy|workingDir|env\.name|(ports|resources|securityContext|volumeMounts)\..+|\w+Probe\.(\w+|(httpGet|tcpSocket)\.(host|path|port|scheme)))))$/;
