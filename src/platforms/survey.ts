import { createHash, randomBytes } from 'node:crypto';
import type { ConfigFile } from '../model/facts/facts.js';
import { memo } from '../model/memo.js';
import { commandFailure } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { Shell } from '../remote/shell.js';

/** A file as it is on the host. It may hold secrets. */
export interface HostFile {
  path: string;
  text: string;
  digest: string;
  owner: string;
  mode: string;
}

export interface Section {
  key: string;
  text: string;
}

/** No config or certificate file comes near this. */
const FILE_LIMIT = 1024 * 1024;

export function digestOf(data: Buffer | string): string {
  return createHash('sha256').update(data).digest('hex');
}

/**
 * Read-only questions to a host, many to a round trip. In a script, `say TAG KEY` starts a section that holds
 * whatever is printed next, and `show PATH...` reports files.
 */
export class Survey {
  private readonly sections = new Map<string, Section[]>();
  private readonly files = new Map<string, HostFile>();
  private readonly asked = new Set<string>();

  constructor(readonly shell: Shell) {}

  async ask(...scripts: string[]): Promise<void> {
    if (scripts.every((script) => script === '')) return;
    const boundary = randomBytes(12).toString('hex');
    const functions = `say() { printf '\\n${boundary} %s %s\\n' "$1" "$2"; }
show() {
  for f in "$@" ''; do [ ! -f "$f" ] || break; done
  [ -n "$f" ] || return 0
  stat -L --printf '\\n${boundary} about %n\\n%U:%G %u:%g %a' -- "$@"
  for f; do [ ! -f "$f" ] || { say file "$f"; head -c ${FILE_LIMIT + 1} -- "$f"; }; done
}`;
    const result = await this.shell.run([functions, ...scripts, 'exit 0'].join('\n'), { reuseShell: true });
    if (result.code !== 0) throw commandFailure(this.shell.host, 'look at the host', result);
    const attributes = new Map<string, string>();
    for (const part of result.stdout.toString('latin1').split(`\n${boundary} `).slice(1)) {
      const end = part.indexOf('\n');
      const [tag = '', ...words] = Buffer.from(part.slice(0, end), 'latin1').toString().split(' ');
      const data = Buffer.from(part.slice(end + 1), 'latin1');
      const key = words.join(' ');
      if (tag === 'about') attributes.set(key, data.toString());
      else if (tag === 'file') this.keep(key, data, attributes.get(key));
      else memo(this.sections, tag, () => []).push({ key, text: data.toString() });
    }
  }

  private keep(path: string, data: Buffer, attributes = ''): void {
    const [named = '', numbered = '', mode] = attributes.split(' ');
    if (!mode || data.length > FILE_LIMIT) return;
    const owner = named.includes('UNKNOWN') ? numbered : named;
    this.files.set(path, { path, owner, mode, text: new TextDecoder().decode(data), digest: digestOf(data) });
  }

  /** A script that reports those of the files that were not asked for before. */
  unread(paths: string[]): string {
    const fresh = [...new Set(paths)].filter((path) => !this.asked.has(path) && !this.files.has(path));
    for (const path of fresh) this.asked.add(path);
    return fresh.length > 0 ? sh`show ${fresh}` : '';
  }

  all(tag: string): Section[] {
    return this.sections.get(tag) ?? [];
  }

  text(tag: string, key?: string): string {
    return this.all(tag).findLast((section) => key === undefined || section.key === key)?.text ?? '';
  }

  file(path: string): HostFile | undefined {
    return this.files.get(path);
  }

  allFiles(): HostFile[] {
    return [...this.files.values()];
  }

  configFiles(syntax: ConfigFile['syntax'], paths: string[]): ConfigFile[] {
    return paths.flatMap((path) => {
      const file = this.file(path);
      return file ? [{ ...file, syntax }] : [];
    });
  }
}
