import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { exists, expandHome, isDirectory, readText } from './files.js';
import { errorAt, type Place } from './values.js';

const ENVIRONMENT = {
  'defaults.inventory': 'ANSIBLE_INVENTORY',
  'defaults.remote_user': 'ANSIBLE_REMOTE_USER',
  'defaults.remote_port': 'ANSIBLE_REMOTE_PORT',
  'defaults.private_key_file': 'ANSIBLE_PRIVATE_KEY_FILE',
  'defaults.vault_password_file': 'ANSIBLE_VAULT_PASSWORD_FILE',
  'privilege_escalation.become': 'ANSIBLE_BECOME',
  'ssh_connection.ssh_args': 'ANSIBLE_SSH_ARGS',
  'ssh_connection.ssh_common_args': 'ANSIBLE_SSH_COMMON_ARGS',
  'ssh_connection.ssh_extra_args': 'ANSIBLE_SSH_EXTRA_ARGS',
} as const;

type Key = keyof typeof ENVIRONMENT;

interface Entry {
  value: string;
  at: Place;
}

/** Ansible's settings: its environment variables, and then the first ansible.cfg that it would find. */
export class AnsibleConfig {
  private readonly file = findFile();
  private readonly entries = this.file === undefined ? new Map<string, Entry>() : parse(this.file);

  get(key: Key): Entry | undefined {
    const value = process.env[ENVIRONMENT[key]];
    const entry = value ? { value, at: { file: ENVIRONMENT[key] } } : this.entries.get(key);
    return entry?.value ? entry : undefined;
  }

  path(key: Key): Entry | undefined {
    const entry = this.get(key);
    return entry && { ...entry, value: this.locate(entry.value, entry.at) };
  }

  inventories(): string[] {
    const entry = this.get('defaults.inventory');
    if (!entry) return ['/etc/ansible/hosts'].filter(exists);
    const paths = entry.value.split(',').map((path) => path.trim());
    return paths.filter(Boolean).map((path) => this.locate(path, entry.at));
  }

  /** A path in the file is relative to the file. */
  private locate(path: string, at: Place): string {
    const expanded = path.replace(/\$(?:(\w+)|\{(\w+)\})/g, (all, bare, braced) => process.env[bare ?? braced] ?? all);
    return resolve(at.file === this.file ? dirname(at.file) : '.', expandHome(expanded));
  }
}

function findFile(): string | undefined {
  const named = expandHome(process.env.ANSIBLE_CONFIG ?? '');
  // Anyone could plant a file in a world-writable directory, and it can name a program to run.
  const local = (statSync('.').mode & 0o002) === 0 ? 'ansible.cfg' : '';
  const first = named && isDirectory(named) ? join(named, 'ansible.cfg') : named;
  return [first, local, expandHome('~/.ansible.cfg'), '/etc/ansible/ansible.cfg'].find((file) => file && exists(file));
}

function parse(file: string): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  let section = '';
  let last: { entry: Entry; indent: number } | undefined;
  for (const [index, raw] of readText(file).split('\n').entries()) {
    const line = raw.replace(/(^|\s);.*/, '').trim();
    if (line === '' || line.startsWith('#')) continue;
    const at = { file, line: index + 1 };
    const indent = raw.search(/\S/);
    const header = /^\[([^\]]+)\]/.exec(line)?.[1];
    const separator = line.search(/[=:]/);
    if (last && indent > last.indent) last.entry.value += `\n${line}`;
    else if (header) [section, last] = [header, undefined];
    else if (section && separator > 0) {
      last = { entry: { value: line.slice(separator + 1).trim(), at }, indent };
      entries.set(`${section}.${line.slice(0, separator).trim().toLowerCase()}`, last.entry);
    } else
      throw errorAt(at, 'expected `name = value` under a [section]', 'Correct the line, or comment it out with `#`.');
  }
  for (const entry of entries.values()) entry.value = entry.value.trim().replace(/^(['"])(.*)\1$/, '$2');
  return entries;
}
