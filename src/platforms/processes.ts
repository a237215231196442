import type { Installation, Settings } from '../model/facts/facts.js';
import { settingsFromEnv } from './config/env.js';
import { settingsFromArgs } from './config/flags.js';
import type { Survey } from './survey.js';

export interface EtcdProcess {
  pid: string;
  /** The systemd unit whose cgroup holds it. */
  unit?: string;
  exe: string;
  user: string;
  /** Seconds after boot. */
  startedAt: number;
  /** From its flags and environment. */
  settings: Settings;
}

const TICKS_PER_SECOND = 100;

/** Leaves the units of the processes in `$etcd_units`. */
export const PROCESS_SURVEY = `etcd_units=
for comm in $(grep -lxs etcd /proc/[0-9]*/comm); do
  p=\${comm%/comm}
  unit=$(sed -n 's|^.*/\\([^/]*\\.service\\)\\(/.*\\)*$|\\1|p' "$p/cgroup" | head -n 1)
  etcd_units="$etcd_units $unit"
  say process "\${p#/proc/}"; echo "$unit"; echo "$(readlink "$p/exe")"; echo "$(stat -c %U "$p")"; cat "$p/stat"
  say cmdline "\${p#/proc/}"; cat "$p/cmdline"
  say environ "\${p#/proc/}"; tr '\\0' '\\n' <"$p/environ" | grep '^ETCD_'
done`;

/** Seconds after boot, from /proc/PID/stat. */
export function startOfProcess(stat: string): number {
  return Number(stat.slice(stat.lastIndexOf(')')).split(' ')[20]) / TICKS_PER_SECOND;
}

/** The settings in the files, completed by those of the process, which are kept too if they differ. */
export function withLive(
  written: Settings,
  live: Settings | undefined,
): Pick<Installation, 'settings' | 'liveSettings'> {
  const differs = live && Object.keys(written).some((name) => live[name] !== written[name]);
  return { settings: { ...live, ...written }, liveSettings: differs ? live : undefined };
}

/** The etcd servers on a host, except those that belong to another cluster by design or to quorate. */
export function etcdProcesses(survey: Survey): EtcdProcess[] {
  return survey
    .all('process')
    .map(({ key: pid, text }) => {
      const [unit, exe = '', user = 'root', stat = ''] = text.split('\n');
      const args = survey.text('cmdline', pid).split('\0').slice(1, -1);
      const pairs = survey
        .text('environ', pid)
        .split('\n')
        .map((line) => /^(\w+)=(.*)$/.exec(line)?.slice(1) ?? []);
      const settings = { ...settingsFromEnv(Object.fromEntries(pairs)), ...settingsFromArgs(args) };
      const startedAt = startOfProcess(stat);
      const process = {
        pid,
        unit: unit || undefined,
        exe: exe.replace(/ \(deleted\)$/, ''),
        user: user === 'UNKNOWN' ? 'root' : user,
        startedAt,
        settings,
      };
      return { process, server: exe !== '' && !['grpc-proxy', 'gateway', '--version'].includes(args[0] ?? '') };
    })
    .filter(
      ({ process, server }) =>
        server && !/etcd-events|quorate-/.test(`${process.unit} ${process.settings['data-dir']}`),
    )
    .map(({ process }) => process);
}
