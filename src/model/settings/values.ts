// The settings that may be declared, and the values that each takes. Which of them a release has, its program says.

export type Kind = 'number' | 'size' | 'boolean' | 'duration' | 'list' | 'text';

/** A setting that began as `experimental-NAME` stands here as NAME. */
const NAMES: Record<Kind, string> = {
  size: 'quota-backend-bytes max-request-bytes',
  number: `auth-token-ttl backend-batch-limit bcrypt-cost bootstrap-defrag-threshold-megabytes compaction-batch-limit
    distributed-tracing-sampling-rate election-timeout heartbeat-interval max-concurrent-streams max-learners max-snapshots
    max-txn-ops max-wals self-signed-cert-validity snapshot-catchup-entries snapshot-count`,
  boolean: `debug enable-distributed-tracing enable-grpc-gateway enable-log-rotation enable-pprof enable-v2
    initial-election-tick-advance memory-mlock pre-vote socket-reuse-address socket-reuse-port strict-reconfig-check
    unsafe-no-fsync experimental-compact-hash-check-enabled experimental-enable-lease-checkpoint
    experimental-enable-lease-checkpoint-persist experimental-initial-corrupt-check
    experimental-stop-grpc-service-on-defrag experimental-txn-mode-write-with-shared-buffer`,
  duration: `backend-batch-interval compact-hash-check-time compaction-sleep-interval corrupt-check-time downgrade-check-time
    grpc-keepalive-interval grpc-keepalive-min-time grpc-keepalive-timeout raft-read-timeout raft-write-timeout
    warning-apply-duration warning-unary-request-duration watch-progress-notify-interval`,
  list: 'cipher-suites log-outputs',
  text: `auth-token auto-compaction-mode auto-compaction-retention backend-bbolt-freelist-type cors
    distributed-tracing-address distributed-tracing-instance-id distributed-tracing-service-name experimental-enable-v2v3
    feature-gates host-whitelist listen-client-http-urls listen-metrics-urls log-format log-level log-output
    log-package-levels logger metrics tls-max-version tls-min-version v2-deprecation`,
};

const KINDS = new Map(
  Object.entries(NAMES).flatMap(([kind, names]) => names.split(/\s+/).map((name) => [name, kind as Kind] as const)),
);

export const KNOWN_SETTINGS = [...KINDS.keys()];

export function withoutExperimental(name: string): string {
  return name.replace(/^experimental-/, '');
}

export function kindOf(name: string): Kind | undefined {
  return KINDS.get(name) ?? KINDS.get(withoutExperimental(name));
}

const CHOICES: Record<string, string[]> = {
  'auto-compaction-mode': ['periodic', 'revision'],
  'backend-bbolt-freelist-type': ['map', 'array'],
  'log-format': ['json', 'console'],
  'log-level': ['debug', 'info', 'warn', 'error', 'dpanic', 'panic', 'fatal'],
  logger: ['zap', 'capnslog'],
  metrics: ['basic', 'extensive'],
  'tls-max-version': ['TLS1.2', 'TLS1.3'],
  'tls-min-version': ['TLS1.2', 'TLS1.3'],
  // The other values make etcd delete its v2 keys.
  'v2-deprecation': ['not-yet', 'write-only', 'write-only-skip-check'],
};

const BYTES: Record<string, number> = {
  B: 1,
  kB: 1e3,
  KB: 1e3,
  MB: 1e6,
  GB: 1e9,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
};
const NANOSECONDS: Record<string, number> = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)/g;
const URL = String.raw`https?://(?:\[[\da-fA-F:]+\]|[\d.]+|localhost):\d{1,5}`;
/** What needs no quoting in a unit, an environment file, a shell or YAML. */
export const PLAIN_VALUE = /^[\w./[][\w.,:/=@+[\]-]*$/;

function wholeNumber(number: number): string | undefined {
  return Number.isSafeInteger(number) ? String(number) : undefined;
}

function bytesIn(text: string): string | undefined {
  const [, amount, unit = 'B'] = /^(\d+(?:\.\d+)?) ?(?:([kKMG]?B)|([KMG]i)B?)?$/.exec(text)?.filter(Boolean) ?? [];
  const bytes = Number(amount) * (BYTES[unit] ?? Number.NaN);
  return wholeNumber(unit === 'B' ? bytes : Math.round(bytes));
}

/** Go's spelling of a time, such as `1h30m`. */
export function nanosecondsIn(text: string): string | undefined {
  if (text === '0') return text;
  if (text === '' || text.replace(DURATION_PART, '') !== '') return undefined;
  const parts = [...text.matchAll(DURATION_PART)].map(
    ([, amount, unit = '']) => Number(amount) * Number(NANOSECONDS[unit]),
  );
  return wholeNumber(Math.round(parts.reduce((sum, part) => sum + part)));
}

interface Rule {
  /** Completes "It must be ...". */
  expected: string;
  /** The value as a flag takes it, if it is valid. */
  spell(text: string): string | undefined;
}

function matching(expected: string, valid: (text: string) => boolean): Rule {
  return { expected, spell: (text) => (valid(text) ? text : undefined) };
}

const TEXT = matching('letters, digits and `_.,:/=@+[]-` alone', (text) => PLAIN_VALUE.test(text));

const RULES: Record<Kind, Rule> = {
  number: { expected: 'a whole number', spell: (text) => (/^\d+$/.test(text) ? wholeNumber(Number(text)) : undefined) },
  size: { expected: 'a number of bytes, or a size such as 8GiB or 500MB', spell: bytesIn },
  boolean: {
    expected: 'true or false',
    spell: (text) =>
      /^(1|t|true|yes|on)$/i.test(text) ? 'true' : /^(0|f|false|no|off)$/i.test(text) ? 'false' : undefined,
  },
  duration: matching('a time with its unit, such as 500ms, 10s or 1h30m', (text) => nanosecondsIn(text) !== undefined),
  list: TEXT,
  text: TEXT,
};

export function ruleFor(name: string): Rule {
  const plain = withoutExperimental(name);
  const choices = Object.hasOwn(CHOICES, plain) ? CHOICES[plain] : undefined;
  if (choices) return matching(`one of ${choices.join(', ')}`, (text) => choices.includes(text));
  if (name === 'auto-compaction-retention') {
    const valid = (text: string): boolean => /^\d+$/.test(text) || nanosecondsIn(text) !== undefined;
    return matching('a whole number, or a time such as 30m', valid);
  }
  if (name.endsWith('-urls')) {
    const urls = new RegExp(`^${URL}(,${URL})*$`);
    return matching('URLs with an IP address and a port, such as http://127.0.0.1:2381', (text) => urls.test(text));
  }
  return RULES[kindOf(name) ?? 'text'];
}

/** Whether etcd makes the same of both, as it does of `True` and `1`, or of `60s` and `1m`. Empty is unset. */
export function sameValue(name: string, a = '', b = ''): boolean {
  const kind = kindOf(name);
  const meaning = (text: string): string => {
    if (kind === 'duration') return nanosecondsIn(text) ?? text;
    return (kind === 'boolean' ? RULES.boolean.spell(text) : undefined) ?? text;
  };
  return meaning(a) === meaning(b);
}
