import type { CertInfo } from './certificate.js';
import type { Firewall } from './firewall.js';
import type { DamagedNote, Intent } from './intent.js';
import type { KubeadmFacts, KubeletState } from './kubeadm.js';
import type { PatroniNode } from './patroni.js';
import type { Rolled } from './rolled.js';
import type { Stores } from './stores.js';

/** All that is known of the hosts and of etcd: plain JSON, with no secrets. Steps are simulated on a copy. */
export interface Facts {
  formatVersion: 1;
  now: string;
  hosts: HostFacts[];
  answers: Answer[];
  /** By fingerprint. */
  certificates: Record<string, Certificate>;
  caKeys: CaKey[];
  /** Files on the operator's machine that `-e` names. */
  operator?: { snapshot?: SnapshotFile; archive?: ReleaseArchive; ca?: CaFile };
  controller?: ControllerFacts;
  /** The minor version that the members have agreed on. It is asked only where some member's program is older than they. */
  clusterVersion?: string;
  /** Only in a simulation: a snapshot of the data as it is now has been saved. */
  snapshotSaved?: boolean;
}

/** What the controller that owns the members says of them. */
export interface ControllerFacts {
  platform: string;
  /** The kind of object that its records are. */
  source: string;
  records: MemberRecord[];
  /** What to do about a member whose record is missing or wrong. */
  mend: string;
  /** Why the records could not be read. `mayEnd` is set in a simulation, once a stopped controller has been started. */
  silence?: Advice & { mayEnd?: boolean };
  /** What an earlier run has left in the controller's objects. */
  unfinished?: Advice;
  /** The hosts were not contacted: all that is known of them came through the controller. */
  hostless?: boolean;
  /** Whatever else its own role needs. */
  details?: object;
}

/** What is the matter, and what to do about it. */
export interface Advice {
  message: string;
  fix: string;
}

export interface MemberRecord {
  name: string;
  id?: string;
  address?: string;
  leaving?: boolean;
  left?: boolean;
}

export interface SnapshotFile {
  path: string;
  bytes: number;
  /** Of the database, as the end of the file gives it. */
  sha256: string;
  problem?: string;
}

export interface CaFile {
  path: string;
  /** Fingerprints: the CA that signs, and then those above it. */
  certs: string[];
  /** The end of a sentence that begins with the path. */
  problem?: string;
}

export interface ReleaseArchive {
  path: string;
  version: string;
  /** As `uname -m` names it. */
  arch?: string;
  /** Where in it `etcd` and its tools are. */
  entries: Record<string, string>;
  sha256: string;
  problem?: string;
}

export interface HostFacts {
  name: string;
  /** Why there is no root shell on the host. The other fields are then empty. */
  unreachable?: { kind: string; message: string; fix: string };
  /** Names and addresses by which the operator's machine knows it. */
  knownAs: string[];
  hostname?: string;
  arch?: string;
  /** Seconds ahead of the operator's machine. */
  clockSkew?: number;
  reachedAt?: string;
  addresses: Address[];
  listening: { address: string; port: number }[];
  etcd?: Installation;
  /** The unit of its etcd, if that has none of the usual names. Its intents and snapshots then lie apart. */
  namedUnit?: string;
  /** Further etcds on the host, with those of this one's TLS files that they read too. */
  otherEtcds?: { unit: string; name?: string; files: string[] }[];
  /** Set where an etcd was found whose layout no platform recognises: what was found. */
  unrecognised?: string;
  /** By data directory. */
  disks: Record<string, Disk>;
  /** etcd's version by path, or null for a file that is there but gives none. */
  programs: Record<string, string | null>;
  /** The settings that its etcd program has. It is asked only where the inventory has `etcd_settings`. */
  flags?: { version: string; names: string[] };
  /** The directory that `etcd_data_dir` names, if its settings name another. */
  destination?: Destination;
  /** Certificate and key files, by path. */
  pki: Record<string, PkiFile>;
  /** Those of openshift-ansible's other files and directories for signing that the host has. */
  signingPaths?: string[];
  /** Known only of a host that may have to start a static pod anew. */
  kubelet?: KubeletState;
  kubeadm?: KubeadmFacts;
  clients: Client[];
  unrecognisedClient?: string;
  /** By service: a restart is owed, and the process still holds these certificates for these files. */
  owed: Record<string, Record<string, string[]>>;
  intents: (Intent | DamagedNote)[];
  rolled?: Rolled;
  /** The unit of a temporary voter is there. */
  temporaryUnit?: boolean;
  /** What a TCP connection from this host to `address:port` met. */
  reach: Record<string, Reach>;
  resolves: Record<string, string[]>;
  /** Addresses that hold a connection to etcd's client port. */
  connected: string[];
  /** Programs on this host that are connected to an etcd, and are none of its `clients`. */
  callers?: Caller[];
  /** The members that Calico's files name, where it keeps its data in etcd. */
  calicoEndpoints?: string[];
  /** The paths of the installer's helper files that it has. */
  helpers?: string[];
  /** How far its database has applied the log. Read only from a member that does not answer. */
  appliedIndex?: number;
  stores?: Stores;
  /** Whether each `unless` command succeeded. */
  checks: Record<string, boolean>;
  /** Looked at only while some host is to join, and absent where none is active. */
  firewall?: Firewall;
  /** Only in a simulation: its start has been rehearsed, on the terms that this stands for. */
  rehearsed?: string;
}

export interface Caller {
  program: string;
  unit?: string;
  /** Each `address:port` that it is connected to. */
  to: string[];
}

export type Reach = 'open' | 'refused' | 'blocked' | 'unknown';

/** A port that was not probed is not known to be closed. */
export function isClosed(reach: Reach | undefined): boolean {
  return reach === 'refused' || reach === 'blocked';
}

export interface Address {
  ip: string;
  prefix: number;
}

/** etcd's settings by flag name, wherever they are written. */
export type Settings = Record<string, string>;

/** How etcd is set up on a host. */
export interface Installation {
  platform: string;
  /** What the platform starts and stops: a unit, a manifest. */
  service: string;
  enabled: boolean;
  running: boolean;
  /** Seconds after boot. */
  startedAt?: number;
  user: string;
  /** The etcd program on the host. A container has none. */
  binary?: string;
  /** Other paths that must exist for the service to start, such as a container runtime. */
  needs: string[];
  /** Directories and files that its unit needs, and that quorate can make on a joiner. */
  paths?: string[];
  /** What the specifiers in its unit stand for. */
  host?: UnitHost;
  /** A file of settings that its unit requires, and that is not there. */
  missingFile?: string;
  /** How its files have been damaged since its process started. `settings` are then those of the process. */
  damage?: string;
  /** Why no plan can vouch for an edit of its files. */
  editObstacle?: string;
  /** What the next start would read, with every path absolute and no empty value. */
  settings: Settings;
  /** What the running process was started with, where that differs. */
  liveSettings?: Settings;
  /** Its config file was written after its process started. It is looked at only where a setting is declared. */
  configFileNewer?: boolean;
  files: ConfigFile[];
  /** Its files themselves show that a restart is owed, as an edited manifest that is yet to be put in place does. */
  restartOwed?: boolean;
  /** Set where quorate can only call its API. `files` is then empty, and `settings` has paths as the host sees them. */
  uneditable?: Uneditable;
  /** Trusted CA files that were changed under the process, not by quorate. If `fitting`, they vouch for its own certificates. */
  staleTrust?: { files: string[]; fitting: boolean };
  /** Why the running process did not answer. */
  silence?: { kind: string; message: string };
  log?: string;
}

export interface Uneditable {
  /** What runs it, or what is in the way of an edit. */
  reason: string;
  /** Where its platform keeps its files. */
  directory?: string;
  /** It has a container's addresses, and not the host's. */
  ownNetwork?: boolean;
}

export interface UnitHost {
  hostname: string;
  machineId?: string;
  /** Of the unit's user. */
  home?: string;
}

export interface ConfigFile {
  path: string;
  syntax: 'unit' | 'env' | 'yaml' | 'manifest' | 'script';
  /** With secrets masked. Steps edit the host's own copy. */
  text: string;
  digest: string;
  owner: string;
  mode: string;
}

export interface Disk {
  freeBytes: number;
  /** A mount point above the directory or its WAL, in fstab or a mount unit, that is not mounted. */
  missingMount?: string;
  /** A symbolic link on the way to the data that leads nowhere. */
  brokenLink?: string;
  /** The WAL's own directory, if it has one. */
  walDir?: string;
  /** That directory is a mount point, which can be neither renamed nor made anew. */
  walIsMount?: boolean;
  /** The directory has no data, but this one beside it does, and is named as etcd names its default. */
  dataBeside?: string;
  /** There is a `member` directory or a WAL, even if nothing usable is in it. */
  used: boolean;
  /** From the head of the WAL. */
  memberId?: string;
  clusterId?: string;
  dbBytes?: number;
  /** `blank` is what a failed start on an empty directory leaves; `empty` has members and no keys. */
  content?: 'blank' | 'empty';
  /** The member list in its database. It is read only where the member does not give its list itself. */
  stored?: StoredMembers;
  /** Whether a restore has left an unpacked snapshot here. Facts that an older release gathered do not say. */
  unpacked?: boolean;
}

export interface Destination {
  dir: string;
  disk: Disk;
  /** The size of the data that would be copied there. */
  neededBytes: number;
  /** It is the present directory, behind a link or a second mount. */
  same: boolean;
}

/** The membership as far as one member has applied the log. */
export interface StoredMembers {
  members: Member[];
  /** The IDs of members that were removed, or that a forced new cluster left behind. */
  removed: string[];
}

export interface PkiFile {
  /** Fingerprints, in the file's order. */
  certs: string[];
  /** Names the public half of the private key in the file. */
  keyId?: string;
  owner: string;
  mode: string;
}

/** The `notAfter` of a leaf is that of its intermediate CA, if that comes first. */
export interface Certificate extends CertInfo {
  /** Fingerprints of the CAs that vouch for it, directly or through the chain in its file. */
  signedBy: string[];
  /** Kept for CAs, as bundles are made of them. */
  pem?: string;
}

export interface CaKey {
  /** Fingerprint of the CA's certificate. */
  ca: string;
  /** Null for the operator's machine. */
  host: string | null;
  path: string;
  /** Its name inside the archive at `path`. */
  entry?: string;
}

/** A program that is configured with etcd's endpoints. */
export interface Client {
  platform: string;
  name: string;
  file: string;
  digest: string;
  /** The file with every line blanked that is not about etcd, as the rest may hold secrets. */
  excerpt: string;
  endpoints: string[];
  caFile?: string;
  certFile?: string;
  keyFile?: string;
  /** Of a client that speaks plain HTTP, on a platform whose settings for TLS are known. */
  newTls?: FirstCertificate | { obstacle: string };
  /** Files that it uses for something besides etcd. */
  shared: string[];
  /** Running, or trying to. One that was stopped on purpose is left stopped. */
  active: boolean;
  startedAt?: number;
  /** Its files themselves show that a restart is owed, as an edited manifest that is yet to be put in place does. */
  restartOwed?: boolean;
  /** What the operator must do by hand when its endpoints change. */
  caveat?: Advice;
  /** What the operator should do before a member that serves it goes away, however briefly. */
  precaution?: Advice;
  patroni?: PatroniNode;
  /** Of one that is itself a member of another etcd cluster: how it is set up, and what it has said of that cluster. */
  asMember?: Settings;
  answer?: { memberId: string; readable: boolean; members: Member[] };
  /** What its own restart costs, where that is more than its users would expect. */
  outage?: Advice;
  /** What its platform needs to restart and check it. */
  handle: Record<string, string>;
}

/** Where a client's first certificate would go, and who must be able to read its key. */
export interface FirstCertificate {
  dir: string;
  user: string;
  /** It uses etcd's JSON gateway, which under authentication refuses a certificate that has a common name. */
  nameless?: boolean;
}

export interface Member {
  id: string;
  /** Empty until its first start. */
  name: string;
  peerUrls: string[];
  clientUrls: string[];
  learner: boolean;
}

/** What one etcd process said of itself. */
export interface Answer {
  /** The host that it runs on, or null if it was asked from another host. */
  host: string | null;
  clusterId: string;
  memberId: string;
  version: string;
  /** The version that a downgrade is enabled to. Only 3.6 and later tell. */
  downgradeTo?: string;
  leaderId?: string;
  raftTerm: number;
  raftIndex: number;
  revision: number;
  dbBytes: number;
  dbBytesInUse: number;
  /** A linearizable read succeeded, which proves quorum. */
  readable: boolean;
  /** Authentication is on, and quorate's credentials are not root's. */
  denied?: boolean;
  /** Why the password was of no use: etcd refused it, or had no quorum to check it with. */
  login?: 'refused' | 'impossible';
  /** It would not list its alarms without a login. */
  anonymous?: boolean;
  /** Only in a simulation: the list is the one pieced together from the disks. */
  presumed?: boolean;
  /** A learner gives no list. */
  members?: Member[];
  alarms: Alarm[];
}

export interface Alarm {
  memberId: string;
  /** `NOSPACE` or `CORRUPT`. */
  alarm: string;
}

export function blankHost(name: string): HostFacts {
  return {
    name,
    knownAs: [],
    addresses: [],
    listening: [],
    disks: {},
    programs: {},
    pki: {},
    clients: [],
    owed: {},
    intents: [],
    reach: {},
    resolves: {},
    connected: [],
    checks: {},
  };
}

/** Where each host was last found. Each step of a plan has its own facts, and all have the hosts in one order. */
const positions = new Map<string, number>();

export function hostFacts({ hosts }: Facts, name: string): HostFacts {
  const likely = hosts[positions.get(name) ?? 0];
  if (likely?.name === name) return likely;
  const position = hosts.findIndex((host) => host.name === name);
  positions.set(name, position);
  return present(hosts[position], `facts of ${name}`);
}

export function etcdOn(facts: Facts, host: string): Installation {
  return present(hostFacts(facts, host).etcd, `etcd on ${host}`);
}

/** For what the planner has already made sure of. */
export function present<T>(value: T | undefined | null, what: string): T {
  if (value === undefined || value === null) throw new Error(`missing ${what}`);
  return value;
}

export function underMaintenance(host: string): NonNullable<HostFacts['unreachable']> {
  const fix = `Unset etcd_maintenance for ${host} once it may be touched.`;
  return { kind: 'maintenance', message: `${host}: etcd_maintenance is set`, fix };
}
