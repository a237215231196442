import { posix } from 'node:path';
import { messageOf } from '../../model/errors.js';
import { type Facts, hostFacts, type Installation } from '../../model/facts/facts.js';
import { MAKE_STATE_DIR, stateDirOf } from '../../model/facts/intent.js';
import { namedUnitOf } from '../../model/facts/named-unit.js';
import { memo } from '../../model/memo.js';
import { ETCD } from '../../model/tls/daemons.js';
import { splitPem } from '../../pki/inspect.js';
import { must } from '../../remote/commands.js';
import { type FileToWrite, readFile, writeFiles } from '../../remote/files.js';
import type { Fleet } from '../../remote/fleet.js';
import { sh } from '../../remote/quote.js';
import { Undo } from './undo.js';

interface Pending {
  /** The PEM that the running process holds, by file. */
  loaded?: Record<string, string>;
  backups: Map<string, string>;
  /** How to put back what is too large to pass through the operator's machine. */
  onHost?: ScriptedRollBack;
}

interface ScriptedRollBack {
  /** It follows "Rolled back". */
  what: string;
  /** A test of whether the host has what `script` needs. */
  possible: string;
  script: string;
}

function notePath(service: string, unit?: string): string {
  return `${stateDirOf({ namedUnit: unit })}/owed/${encodeURIComponent(service)}.json`;
}

/** A script for the moment when a client, by its name, or a member no longer owes a restart. */
export function settleOwed(restarted: string | Installation): string {
  return sh`rm -f ${typeof restarted === 'string' ? notePath(restarted) : notePath(ETCD, namedUnitOf(restarted))}`;
}

/** The files that a run has changed under each service since it was last seen healthy. */
export class Journal {
  readonly undo: Undo;
  private readonly pending = new Map<string, Pending>();

  constructor(
    private readonly fleet: Fleet,
    private readonly start: Facts,
  ) {
    this.undo = new Undo(fleet);
  }

  async write(host: string, service: string, files: FileToWrite[]): Promise<void> {
    await this.undo.remember(
      host,
      files.map(({ path }) => path),
    );
    for (const { path, backup } of await writeFiles(await this.fleet.shell(host), files)) {
      if (!backup) continue;
      this.replaced(host, service, path, backup);
      this.undo.add(host, sh`mv -f -- ${backup} "$(readlink -f -- ${path})"`);
    }
    for (const { path, data } of files) this.fleet.remember(host, path, String(data));
    this.fleet.hangUp(host);
  }

  /** Notes the dated copy of a file. The first one is what a rollback returns to. */
  replaced(host: string, service: string, path: string, backup: string): void {
    const { backups } = this.of(host, service);
    if (!backups.has(path)) backups.set(path, backup);
  }

  onRollBack(host: string, service: string, rollBack: ScriptedRollBack): void {
    this.of(host, service).onHost = rollBack;
  }

  /** No rollback goes back beyond the files as they are now. */
  keep(host: string, service: string): void {
    this.of(host, service).backups.clear();
  }

  /** Notes on the host, before files change under a running service, that it owes a restart and what it has loaded. */
  async owe(host: string, service: string, certificateFiles: string[], unread: string[] = []): Promise<void> {
    const shell = await this.fleet.shell(host);
    const pending = this.of(host, service);
    const machine = hostFacts(this.start, host);
    const unit = service === ETCD ? machine.namedUnit : undefined;
    const path = notePath(service, unit);
    if (!pending.loaded && machine.owed[service]) {
      // The first release kept the note of every unit in one place.
      const note = (await readFile(shell, path)) ?? (await readFile(shell, notePath(service)));
      pending.loaded = JSON.parse(String(note ?? '{}')).loaded;
    }
    const loaded = pending.loaded ?? {};
    pending.loaded = loaded;
    for (const file of unread) loaded[file] = '';
    for (const file of certificateFiles) loaded[file] ??= splitPem(await this.fleet.pem(host, file)).join('\n');
    const script = sh` && mkdir -p ${posix.dirname(path)} && read -r up _ </proc/uptime &&
{ printf '{"bootId":"%s","uptime":%s,' "$(cat /proc/sys/kernel/random/boot_id)" "$up"; cat; } >${path}.new &&
tail -c 2 ${path}.new | grep -qx '}' && mv ${path}.new ${path}`;
    const rest = `${JSON.stringify({ formatVersion: 1, service, namedUnit: unit ?? null, loaded }).slice(1, -1)}\n}\n`;
    await must(shell, 'note that a restart is owed', MAKE_STATE_DIR + script, { stdin: Buffer.from(rest) });
  }

  /** The service is healthy on the files as they are. */
  confirm(host: string, service: string, restarted: boolean): void {
    const pending = this.of(host, service);
    if (restarted) Object.assign(pending, { loaded: {}, onHost: undefined });
    // Files that it has yet to load are not proved by its health.
    for (const path of pending.backups.keys()) if (restarted || !pending.loaded) pending.backups.delete(path);
  }

  /** Puts back the dated copies, runs `revive` if the service has gone down, and says how that went. */
  async rollBack(host: string, service: string, revive?: () => Promise<string | undefined>): Promise<string> {
    const { backups, onHost } = this.of(host, service);
    if (backups.size === 0 && !onHost) return '';
    let paths = [...backups.keys()].join(', ');
    try {
      const shell = await this.fleet.shell(host);
      if (onHost && (await shell.run(onHost.possible)).code === 0) {
        paths = paths ? `${onHost.what}, and ${paths}` : onHost.what;
        await must(shell, `roll back ${onHost.what}`, onHost.script);
      }
      if (!paths) return '';
      const read = async ([path, copy]: [string, string]): Promise<FileToWrite[]> => {
        const data = await readFile(shell, copy);
        return data ? [{ path, data }] : [];
      };
      if (backups.size > 0) await writeFiles(shell, (await Promise.all([...backups].map(read))).flat());
      backups.clear();
      this.fleet.forget(host);
      if (!revive) return `\nRolled back ${paths}.`;
      const problem = await revive();
      return `\nRolled back ${paths}; ${problem ? `it is still not healthy: ${problem}` : 'it is healthy again'}.`;
    } catch (error) {
      return `\nRolling back ${paths} failed: ${messageOf(error)}`;
    }
  }

  private of(host: string, service: string): Pending {
    return memo(this.pending, JSON.stringify([host, service]), () => ({ backups: new Map() }));
  }
}
