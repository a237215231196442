import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cgroupMount } from './machine.js';
import { script } from './process.js';

export const LABS = '/var/tmp/quorate-lab';

/** A process ID is used again, but not with the same start time. */
function startTime(pid: number | string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ')[19];
  } catch {
    return undefined;
  }
}

let count = 0;

/** A name that also says which process owns the lab. */
export function newLabName(): string {
  return `quorate-${process.pid}-${startTime(process.pid)}-${++count}`;
}

export function labCgroup(name: string): string {
  return join(cgroupMount() as string, name);
}

/** Kills every process in a cgroup, and removes it. */
export async function removeCgroup(cgroup: string): Promise<void> {
  await script(
    `[ -d "$1" ] || exit 0
     echo 1 > "$1/cgroup.kill"
     for _ in $(seq 3000); do grep -q 'populated 1' "$1/cgroup.events" || break; sleep 0.01; done
     find "$1" -depth -type d -exec rmdir {} +`,
    cgroup,
  );
}

/** The directory goes last, as it is how a sweep finds the rest. */
export async function removeLab(name: string): Promise<void> {
  await removeCgroup(labCgroup(name));
  await script(
    `[ ! -e "/run/netns/$1" ] || ip netns delete "$1"
     rm -rf --one-file-system "/etc/netns/$1" "$2"`,
    name,
    join(LABS, name),
  );
}

/** Removes the labs whose process is gone, and no others. */
export async function sweep(): Promise<void> {
  for (const name of existsSync(LABS) ? readdirSync(LABS) : []) {
    const [, pid, started] = /^quorate-(\d+)-(\d+)-\d+$/.exec(name) ?? [];
    // Another process may be sweeping the same lab.
    if (pid && startTime(pid) !== started) await removeLab(name).catch(() => {});
  }
}
