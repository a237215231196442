import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const LAB_SOURCE = import.meta.dirname;
export const PROJECT = resolve(LAB_SOURCE, '../..');
export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

const CAP_SYS_ADMIN = 1n << 21n;

/** This machine cannot give a test what it needs. The test is skipped, except under CI. */
export class LabUnavailable extends Error {}

export function hasProgram(name: string): boolean {
  return `${process.env.PATH}${delimiter}${SYSTEM_PATH}`.split(delimiter).some((dir) => existsSync(join(dir, name)));
}

/** /sys/fs/cgroup, or /sys/fs/cgroup/unified on a machine that also has cgroup v1. */
export function cgroupMount(): string | undefined {
  return /^\S+ (\S+) cgroup2 rw/m.exec(readFileSync('/proc/mounts', 'utf8'))?.[1];
}

/** Why this process cannot run a lab, if it cannot. */
export function labUnavailable(): string | undefined {
  if (process.platform !== 'linux') return `the lab needs Linux, and this is ${process.platform}`;
  if (!hasProgram('apt-get')) return 'the lab needs Debian or a derivative: apt-get is missing';
  if (!cgroupMount()) return 'the lab needs a writable cgroup2 mount';
  if (process.getuid?.() !== 0) return 'the lab needs root: run it with sudo';
  const capabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
  if (!(BigInt(`0x${capabilities}`) & CAP_SYS_ADMIN)) return 'the lab needs CAP_SYS_ADMIN: use a privileged container';
  return undefined;
}
