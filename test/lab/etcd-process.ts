import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { Host } from './host.js';

export interface TlsFiles {
  ca: string;
  cert: string;
  key: string;
}

/** A running etcd, read from /proc, whichever way it was installed or started. */
export interface EtcdProcess {
  host: Host;
  pid: number;
  /** Where the operator reaches it. Unset if it serves loopback alone. */
  url: string | undefined;
  clusterId: string | undefined;
  /** Its trust file and its peer certificate, which is fit for a client, as paths on the machine. */
  tls: TlsFiles | undefined;
}

/** k3s runs etcd inside its own process. */
const PROGRAMS = ['etcd', 'k3s-server'];

function pidsIn(cgroup: string): number[] {
  try {
    const children = readdirSync(cgroup, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    const own = readFileSync(join(cgroup, 'cgroup.procs'), 'utf8').split('\n').filter(Boolean).map(Number);
    return [...own, ...children.flatMap((child) => pidsIn(join(cgroup, child.name)))];
  } catch {
    return []; // The unit has just stopped.
  }
}

/** By flag name, from the environment, the command line or the config file. */
function settingsOf(pid: number): Record<string, string | undefined> {
  const words = (file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\0');
  const settings: Record<string, string | undefined> = {};
  for (const word of words('environ')) {
    const [, name, value] = /^ETCD_(\w+)=(.*)/.exec(word) ?? [];
    if (name) settings[name.toLowerCase().replaceAll('_', '-')] = value;
  }
  words('cmdline').forEach((word, index, all) => {
    const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/.exec(word) ?? [];
    if (name) settings[name] = value ?? all[index + 1];
  });
  if (!settings['config-file']) return settings;
  const config = parse(readFileSync(`/proc/${pid}/root/${settings['config-file']}`, 'utf8'));
  const peer = Object.entries(config['peer-transport-security'] ?? {}).map(([name, value]) => [`peer-${name}`, value]);
  return { ...config, ...config['client-transport-security'], ...Object.fromEntries(peer) };
}

/** The second record of a WAL file holds two varints: the member ID (tag 0x08) and the cluster ID (tag 0x10). */
function clusterIdIn(wal: string): string | undefined {
  const name = readdirSync(wal).find((file) => file.endsWith('.wal'));
  if (!name) return undefined;
  const head = Buffer.alloc(128);
  const file = openSync(join(wal, name), 'r');
  readSync(file, head);
  closeSync(file);
  let at = 8 + Math.ceil(head.readUInt32LE(0) / 8) * 8 + 8;
  const nextField = () => {
    let value = 0n;
    at++;
    for (let shift = 0n; ; shift += 7n) {
      const byte = head.readUInt8(at++);
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  };
  const [_type, _crc, _length, _memberId, clusterId] = Array.from({ length: 5 }, nextField);
  return clusterId?.toString(16);
}

function describe(host: Host, pid: number): EtcdProcess {
  const settings = settingsOf(pid);
  const onMachine = (path = '') => `/proc/${pid}/${path.startsWith('/') ? 'root' : 'cwd'}/${path}`;
  const url = settings['advertise-client-urls']?.split(',').find((url) => !/\/\/(127\.|localhost|\[::1\])/.test(url));
  const tls = {
    ca: onMachine(settings['trusted-ca-file'] ?? settings['peer-trusted-ca-file']),
    cert: onMachine(settings['peer-cert-file'] ?? settings['cert-file']),
    key: onMachine(settings['peer-key-file'] ?? settings['key-file']),
  };
  const dataDir = settings['data-dir'] || `${settings.name || 'default'}.etcd`;
  const clusterId = clusterIdIn(onMachine(settings['wal-dir'] || `${dataDir}/member/wal`));
  return { host, pid, url, clusterId, tls: settings['cert-file'] ? tls : undefined };
}

export function etcdProcesses(host: Host): EtcdProcess[] {
  return pidsIn(host.cgroup).flatMap((pid) => {
    try {
      return PROGRAMS.includes(readFileSync(`/proc/${pid}/comm`, 'utf8').trim()) ? [describe(host, pid)] : [];
    } catch {
      return []; // It has just exited, or has no WAL yet.
    }
  });
}
