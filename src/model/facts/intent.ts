import type { Facts } from './facts.js';

/** quorate's own directory on a host. */
export const STATE_DIR = '/var/lib/quorate';
/** Others may pass through, as a temporary voter's user must. */
export const MAKE_STATE_DIR = `mkdir -p -m 711 ${STATE_DIR}`;

/** Work in progress whose middle cannot be told from the cluster alone. It is stored on hosts as JSON. */
export type Intent =
  /** `incoming` is the new CA's common name, as the intent is written before the CA exists. */
  | { kind: 'ca-change'; incoming: string; outgoing: string[] }
  | { kind: 'move'; host: string; peerUrls: string[]; clientUrls: string[] }
  | { kind: 'voter-join'; host: string; peerUrls: string[] }
  | { kind: 'temporary-voter'; host: string; peerUrl: string }
  | { kind: 'master-install'; host: string }
  /** A cluster is being grown from one member, the seed, which alone holds this intent. */
  | ({ kind: 'rebuild'; host: string } & Rebuild)
  /** A file that this release cannot read. */
  | { kind: 'unreadable'; path: string };

export type Rebuild =
  | { job: 'bootstrap' }
  /** `was` is the cluster that the seed held before. */
  | { job: 'restore'; was: string | null; snapshot: string; bumped: boolean }
  /** A forced cluster keeps its IDs, so only `forced` tells that it is done. */
  | { job: 'recover-quorum'; forced: boolean; peerUrls: string[] };

export const INTENT_KINDS: string[] = [
  'ca-change',
  'move',
  'voter-join',
  'temporary-voter',
  'rebuild',
  'master-install',
];

export type IntentOf<K extends Intent['kind']> = Extract<Intent, { kind: K }>;

export function intentName(intent: Intent): string {
  return 'host' in intent ? `${intent.kind}-${encodeURIComponent(intent.host)}` : intent.kind;
}

/** The intents of one kind on any host, each once. */
export function intents<K extends Intent['kind']>(facts: Facts, kind: K): IntentOf<K>[] {
  const found = facts.hosts.flatMap((host) => host.intents).filter((intent) => intent.kind === kind);
  return [...new Map(found.map((intent) => [JSON.stringify(intent), intent as IntentOf<K>])).values()];
}
