// What is really on the hosts, whatever quorate believes. Nothing here comes from the product.

export type Owner = 'ours' | 'other';

export interface Member {
  id: string;
  /** Empty until its first start. */
  name: string;
  peerUrls: string[];
  clientUrls: string[];
  learner: boolean;
}

/** A raft log and what it adds up to. It is never changed in place, so members and copies can share one. */
export interface Log {
  /** A bit for each entry. Entries are numbered across the whole world, so the later of two logs is the greater. */
  entries: bigint;
  index: number;
  members: Member[];
  removed: string[];
  alarms: { memberId: string; alarm: string }[];
  /** The minor of the cluster version, once a leader has set it. */
  clusterMinor?: number;
  downgrading?: boolean;
}

/** One life of a cluster. A bootstrap, a restore and a forced cluster each begin a new one. */
export interface Era {
  owner: Owner;
  /** The entries that a client was told are written. */
  acknowledged: bigint;
  /** It has had quorum. */
  served?: boolean;
  /** Its writes may be lost, by consent or through a fault. */
  givenUp?: boolean;
  /** It may serve beside a later era, by consent or through a fault. */
  mayOverlap?: boolean;
}

export interface Data {
  clusterId: string;
  memberId: string;
  era: Era;
  log: Log;
  corrupt?: boolean;
  /** Where it is, once etcd has started on it. */
  dir?: string;
  /** It has forgotten entries that it once had, and has not caught up since. */
  rolledBack?: boolean;
  /** A start would replay v2 requests. */
  replaysV2?: boolean;
}

export interface Unit {
  binary: string;
  envFile: string;
  settings: Record<string, string>;
}

/** A host's etcd, or the temporary voter beside it. */
export interface Service {
  host: Host;
  unit?: Unit;
  enabled: boolean;
  data?: Data;
  /** etcd reads its settings and its trusted CAs only at its start, and serves nobody until it has had quorum. */
  process?: { settings: Record<string, string>; trusts: string[]; version: string; hadQuorum: boolean; leads: boolean };
}

export interface PkiFile {
  certs: string[];
  keyId?: string;
  owner: string;
  mode: string;
}

/** A client of etcd. It reads its config and all of its certificates only at its start. */
export interface Master {
  endpoints: string[];
  loaded: { endpoints: string[]; trusts: string[]; certificate: string };
}

export interface Host {
  name: string;
  ip: string;
  formerIps: string[];
  on: boolean;
  /** Off, and never coming back. */
  lost: boolean;
  ssh: boolean;
  /** Hosts that are cut off reach one another, and no others. */
  cutOff: boolean;
  etcd: Service;
  temporary: Service;
  master?: Master;
  programs: Record<string, string>;
  pki: Record<string, PkiFile>;
  /** By path. A damaged owed note is here too, as discovery reports it among the intents. */
  intents: Record<string, { kind: string; [field: string]: unknown }>;
  owed: Record<string, Record<string, string[]>>;
  setAside: Data[];
  /** The note that a rolling job has done this host. */
  rolled?: { job: string; time: string };
  hangsAtReboot?: boolean;
  unpacked?: Snapshot;
  /** A copy of its disk, to roll back to. */
  image?: Pick<Host, 'etcd' | 'temporary' | 'programs' | 'pki' | 'intents' | 'unpacked'>;
}

export interface Snapshot {
  owner: Owner;
  log: Log;
}

/** Processes that have a leader and a majority. */
export interface Quorum {
  leader: Service;
  services: Service[];
}

export const DATA_DIR = '/var/lib/etcd';
export const STATE_DIR = '/var/lib/quorate';
const BEGINNING = Date.parse('2026-01-01T00:00:00Z');

export class World {
  readonly hosts: Host[] = [];
  readonly eras: Era[] = [];
  readonly certificates = {};
  /** The data that each founding config first gave. etcd derives its IDs from the config, so it would give them again. */
  readonly foundings = new Map<string, Data>();
  readonly backups: Partial<Record<Owner, Snapshot>> = {};
  quorums: Quorum[] = [];
  /** Set where the masters are the nodes of one Patroni cluster. */
  patroni?: { paused: boolean };
  private minutes = 0;
  private ids = 0;
  private lastEntry = 1n;
  private addresses = 10;

  constructor(readonly version: string) {}

  /** The host of that name, which is blank if it was never heard of before. */
  host(name: string): Host {
    const known = this.hosts.find((host) => host.name === name);
    if (known) return known;
    const host = {
      name,
      ip: this.newAddress(),
      formerIps: [],
      on: true,
      lost: false,
      ssh: true,
      cutOff: false,
    } as Host;
    eraseDisk(host);
    this.hosts.push(host);
    return host;
  }

  services(): Service[] {
    const services: Service[] = [];
    for (const { etcd, temporary } of this.hosts) {
      if (etcd.data) services.push(etcd);
      if (temporary.data) services.push(temporary);
    }
    return services;
  }

  newAddress(): string {
    return `192.0.2.${++this.addresses}`;
  }

  newId(prefix: string): string {
    return prefix + String(++this.ids).padStart(15, '0');
  }

  newEntry(): bigint {
    this.lastEntry <<= 1n;
    return this.lastEntry;
  }

  newEra(owner: Owner): Era {
    const era = { owner, acknowledged: 0n };
    this.eras.push(era);
    return era;
  }

  /** Each reading is a minute after the last. */
  now(): string {
    return new Date(BEGINNING + ++this.minutes * 60_000).toISOString();
  }
}

export function eraseDisk(host: Host): void {
  host.etcd = { host, enabled: false };
  host.temporary = { host, enabled: false };
  Object.assign(host, { programs: {}, pki: {}, intents: {}, owed: {}, setAside: [], unpacked: undefined });
  host.rolled = undefined;
}

export function setAside(service: Service): void {
  if (service.data) service.host.setAside.push(service.data);
  service.data = undefined;
}

export function dataDirOf({ data, unit }: Service): string {
  return data?.dir ?? unit?.settings['data-dir'] ?? DATA_DIR;
}

export function hasSsh(host: Host): boolean {
  return host.on && host.ssh;
}

export function onOneNetwork(a: Host, b: Host): boolean {
  return a.on && b.on && a.cutOff === b.cutOff;
}

export function ownerOf(host: Host): Owner | undefined {
  return host.etcd.data?.era.owner;
}

export function ipIn(url: string): string {
  return url.slice(url.indexOf('//') + 2, url.lastIndexOf(':'));
}

export function votersOf(log: Log): Member[] {
  return log.members.filter((member) => !member.learner);
}

export function majorityOf(log: Log): number {
  return Math.floor(votersOf(log).length / 2) + 1;
}
