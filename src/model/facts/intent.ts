import { isDeepStrictEqual } from 'node:util';

/** quorate's own directory on a host. */
export const STATE_DIR = '/var/lib/quorate';
/** Others may pass through, as a temporary voter's user must. */
export const MAKE_STATE_DIR = `mkdir -p -m 711 ${STATE_DIR}`;

/** Where the intents and snapshots of a host's etcd are. See named-unit.ts. */
export function stateDirOf({ namedUnit }: { namedUnit?: string }): string {
  return namedUnit === undefined ? STATE_DIR : `${STATE_DIR}/units/${namedUnit}`;
}

export const ADOPTED_CA_DIR = `${STATE_DIR}/ca`;
const ADOPTED = '.adopted.crt';

/** Where a host has the certificates of a company's CA that the cluster was given. */
export function adoptedCaPath(name: string): string {
  return `${ADOPTED_CA_DIR}/${name}${ADOPTED}`;
}

/** The reverse of `adoptedCaPath`. */
export function adoptedCaName(path: string): string | undefined {
  const isAdopted = path.startsWith(`${ADOPTED_CA_DIR}/`) && path.endsWith(ADOPTED);
  return isAdopted ? path.slice(ADOPTED_CA_DIR.length + 1, -ADOPTED.length) : undefined;
}

/**
 * A note that quorate leaves on hosts before work of several steps, and removes after it. It lets a later run see
 * that the work was begun, where the cluster alone would not show that. A disk can be old or reused, so an intent is
 * acted on only where the members bear it out.
 */
export type Intent = Stamp &
  /** With `adopted`, `incoming` is the name under which a company's CA is noted, and no CA is made. */
  (
    | { kind: 'ca-change'; incoming: string; outgoing: string[]; adopted?: boolean }
    /** `ca` is the common name of the CA to make, if the members have none. */
    | { kind: 'enable-tls'; ca: string; keepHttp: boolean }
    | { kind: 'move'; host: string; peerUrls: string[]; clientUrls: string[] }
    | { kind: 'voter-join'; host: string; peerUrls: string[] }
    | { kind: 'temporary-voter'; host: string; peerUrl: string }
    | { kind: 'rehearsal'; host: string; paths: string[] }
    | { kind: 'raft-snapshot'; host: string; was: string }
    | { kind: 'master-install'; host: string }
    | { kind: 'kubeadm-join'; host: string }
    | { kind: 'patroni-pause'; scope: string; hosts: string[] }
    | ({ kind: 'rebuild' } & Rebuild)
  );

/** Added as an intent is written. The intents of the first release have none of it. */
export interface Stamp {
  /** Null if there was no cluster yet. */
  clusterId?: string | null;
  /** The unit or manifest of the etcd on the host that holds the intent, as a host may run more than one. */
  service?: string;
  /** Set if the file lies apart, with the others of that unit. */
  namedUnit?: string;
  operator?: string;
  time?: string;
}

/** A cluster is being made anew from one member, the seed. Only the seed's host holds this intent. */
export type Rebuild = {
  host: string;
  /** The etcd hosts of the inventory that it was begun with. */
  hosts?: string[];
  /** What the seed's config said of its cluster's first day. If that differs now, something else was installed there. */
  founding?: string;
  /** The voters of the old cluster, by host, if its member list was known for certain. */
  voters?: string[];
} & (
  | { job: 'bootstrap' }
  /** `was` is the cluster that the seed held before, `snapshot` a SHA-256, and `file` the snapshot's path. */
  | { job: 'restore'; was: string | null; snapshot: string; bumped: boolean; file?: string }
  /** A forced cluster keeps its IDs, so only `forced` tells that it is done. */
  | { job: 'recover-quorum'; forced: boolean; peerUrls: string[] }
);

/** An intent, or a note of an owed restart, that this release cannot read. */
export interface DamagedNote {
  kind: 'unreadable';
  path: string;
  problem?: string;
  /** It is whole as far as can be told, but of a later format. */
  newer?: boolean;
}

export type IntentOf<K extends Intent['kind']> = Extract<Intent, { kind: K }>;

export function intentName(intent: Intent): string {
  if ('scope' in intent) return `${intent.kind}-${encodeURIComponent(intent.scope)}`;
  return 'host' in intent ? `${intent.kind}-${encodeURIComponent(intent.host)}` : intent.kind;
}

export function intentPath(intent: Intent): string {
  return `${stateDirOf(intent)}/intents/${intentName(intent)}.json`;
}

/** The other kinds are about something that a host has only one of, such as its master or the temporary voter's unit. */
export function isOfOneEtcd({ kind }: Intent): boolean {
  return ['ca-change', 'enable-tls', 'move', 'voter-join', 'raft-snapshot', 'rebuild'].includes(kind);
}

export function isIntent(note: Intent | DamagedNote): note is Intent {
  return note.kind !== 'unreadable';
}

export function withoutStamp<I extends Intent>(intent: I): I {
  const { clusterId, service, namedUnit, operator, time, ...work } = intent;
  return work as I;
}

/** Whether two intents are about the same work, whoever wrote them and whenever. */
export function sameWork(a: Intent, b: Intent): boolean {
  return a.kind === b.kind && isDeepStrictEqual(withoutStamp(a), withoutStamp(b));
}

/** The cluster that an intent was written for, if it says. */
export function clusterNamedBy(intent: Intent): string | undefined {
  return intent.clusterId ?? (intent.kind === 'rebuild' && intent.job === 'restore' ? intent.was : null) ?? undefined;
}
