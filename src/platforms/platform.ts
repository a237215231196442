import type { DesiredHost } from '../model/facts/desired.js';
import type { Client, ConfigFile, Installation, Settings, UnitHost } from '../model/facts/facts.js';
import type { Shell } from '../remote/shell.js';
import type { Survey } from './survey.js';

interface Platform {
  name: string;
  /** systemd units to report, with their files, in the first round trip. */
  units?(host: DesiredHost): string[];
  /** More to ask in that round trip. */
  survey?(host: DesiredHost): string;
}

/** What a member's files say. */
export interface Reading {
  /** With every path absolute, and no empty value. */
  settings: Settings;
  /** The settings whose values are worked out only as it starts. */
  computed: string[];
  /** The paths at which a start looks for the files that hold settings. */
  named: string[];
  /** Why the files do not show how etcd is started. */
  obstacle?: string;
}

/** One way in which a member is configured and run. The functions that return text return shell scripts. */
export interface MemberPlatform extends Platform {
  /** May throw an Unrecognised. The files that it returns are masked by the caller. */
  detect(survey: Survey, host: DesiredHost): Promise<Installation | undefined>;
  /** What a start from these files would read. */
  settingsOf(files: ConfigFile[], etcd: Installation, hostname: string): Settings;
  /** The same in full, for a platform whose files may give each host other settings. */
  read?(files: ConfigFile[], service: string, host: UnitHost): Reading;
  /** Where a joiner's copy of a file goes, so that it does not start yet. `existing` is what the joiner has now. */
  stagedPath(file: ConfigFile, layout: Installation, existing: Installation | undefined): string;
  /** Starts it, now and at boot, without waiting for it to serve. */
  start(etcd: Installation): string;
  /** Ends once the process has, by force after a few seconds. */
  stop(etcd: Installation): string;
  /** Keeps it from starting at boot. */
  disable(etcd: Installation): string;
  /** Succeeds while the process runs or is about to. */
  alive(etcd: Installation): string;
  log(etcd: Installation): string;
  /** All that it has logged in the last minutes. It may print older lines too, if each has its time in it. */
  recentLog(etcd: Installation, minutes: number): string;
}

export type ClientChange = Partial<Pick<Client, 'endpoints' | 'caFile' | 'certFile' | 'keyFile'>>;

/** One kind of program that uses etcd. */
export interface ClientPlatform extends Platform {
  /** May throw an Unrecognised. */
  detect(survey: Survey, host: DesiredHost): Promise<Client[]>;
  /** The config file with the change made, and all else as it was. It must work on the excerpt too. */
  edit(text: string, client: Client, change: ClientChange): string;
  /** For a config that is not a file on the host. Hosts whose clients have one `handle.object` see the same one. */
  rewrite?(shell: Shell, edit: (text: string) => string): Promise<void>;
  /** Its file is a static pod's manifest, which is edited in a parked copy. */
  parks?: boolean;
  /** What a plan calls `restart`, if not that. */
  verb?: string;
  /** A script that makes it read its config and certificates again. */
  restart(client: Client, host: DesiredHost): string;
  /** A script that starts its process anew, where `restart` is a reload that would not take it from HTTP to TLS. */
  restartForTls?(client: Client): string;
  /** Why it is not healthy, if it is not. */
  whyUnhealthy(shell: Shell, client: Client, host: DesiredHost): Promise<string | undefined>;
  log(client: Client): string;
}

/** A layout that quorate will not guess at. The message says what was found. */
export class Unrecognised extends Error {}

/** A layout whose files are broken, so that its next start would fail. A member with one is never called healthy. */
export class Damaged extends Unrecognised {}
