import type { ConfigFile, Installation, Settings } from '../model/facts/facts.js';
import { sh } from '../remote/quote.js';
import { damageIn } from './config/damage.js';
import { resolved } from './config/effective.js';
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
  /** Its working directory. */
  dir: string;
  /** From its flags and environment, with every path absolute. */
  settings: Settings;
}

const TICKS_PER_SECOND = 100;

/** An etcd that is stopped has no process to give its unit away, so units are also found by their name or command. */
const OTHER_UNITS_SURVEY = `say other-units
for f in /etc/systemd/system/*etcd*.service /etc/systemd/system/*.wants/*etcd*.service /etc/systemd/system/*etcd*@?*.service.d \\
  $(grep -lsE '^ExecStart=.*/etcd([ "]|$)' /etc/systemd/system/*.service); do
  unit=\${f##*/}; unit=\${unit%.d}
  case $unit in *@.service | quorate-*) ;; *) [ ! -e "$f" ] || { echo "$unit"; etcd_units="$etcd_units $unit"; } ;; esac
done`;

/**
 * Leaves the units that run an etcd, or may, in `$etcd_units`. The program is read last, so that a process which ends
 * meanwhile is passed over, and not taken for one without settings.
 */
export const PROCESS_SURVEY = `etcd_units=
for comm in $(grep -lxs etcd /proc/[0-9]*/comm); do
  p=\${comm%/comm}
  unit=$(sed -n 's|^.*/\\([^/]*\\.service\\)\\(/.*\\)*$|\\1|p' "$p/cgroup" | head -n 1)
  etcd_units="$etcd_units $unit"
  say cwd "\${p#/proc/}"; readlink "$p/cwd"
  say cmdline "\${p#/proc/}"; cat "$p/cmdline"
  say environ "\${p#/proc/}"; tr '\\0' '\\n' <"$p/environ" | grep '^ETCD_'
  say process "\${p#/proc/}"; echo "$unit"; echo "$(readlink "$p/exe")"; echo "$(stat -c %U "$p")"; cat "$p/stat"
done
${OTHER_UNITS_SURVEY}`;

/** Why no platform can edit this etcd, with what the operator needs to find it on the host. */
export function unknownLayoutOf({ exe, pid, unit }: Pick<EtcdProcess, 'exe' | 'pid' | 'unit'>): string {
  const parent = unit ? `under ${unit}` : 'outside any unit';
  return `runs ${exe} as process ${pid}, ${parent}, in a way that quorate does not know`;
}

/** Seconds after boot, from /proc/PID/stat. */
export function startOfProcess(stat: string): number {
  return Number(stat.slice(stat.lastIndexOf(')')).split(' ')[20]) / TICKS_PER_SECOND;
}

/** The settings in the files, completed by those of the process, which are kept too if they differ. A member whose
 * files are damaged is taken to be as it runs. `unknowable` are the settings that the files need not show. */
export function withLive(
  written: Settings,
  live: Settings | undefined,
  files: ConfigFile[],
  unknowable: string[] = [],
): Pick<Installation, 'settings' | 'liveSettings' | 'damage'> {
  const damage = live && damageIn(files, written, live, unknowable);
  if (damage) return { settings: live, damage };
  const differs = live && Object.keys(written).some((name) => live[name] !== written[name]);
  return { settings: { ...live, ...written }, liveSettings: differs ? live : undefined };
}

/** Tells `etcdProcesses` which unit the inventory means, as that may be one which is otherwise passed over. */
export function meantUnitSurvey(unit: string | undefined): string {
  return unit === undefined ? '' : sh`say meant-unit; echo ${unit.replace(/(\.service)?$/, '.service')}`;
}

/**
 * The etcd servers on a host, except those that belong to another cluster by design or to quorate. The kernel gives a
 * working directory with its links followed, so `spelled` may turn that back into the path that the unit uses.
 */
export function etcdProcesses(survey: Survey, spelled = (dir: string): string => dir): EtcdProcess[] {
  const meant = survey.text('meant-unit').trim();
  return survey
    .all('process')
    .map(({ key: pid, text }) => {
      const [unit, exe = '', user = 'root', stat = ''] = text.split('\n');
      const args = survey.text('cmdline', pid).split('\0').slice(1, -1);
      const pairs = survey
        .text('environ', pid)
        .split('\n')
        .map((line) => /^(\w+)=(.*)$/.exec(line)?.slice(1) ?? []);
      const dir = spelled(
        survey
          .text('cwd', pid)
          .trim()
          .replace(/ \(deleted\)$/, '') || '/',
      );
      const settings = resolved({ ...settingsFromEnv(Object.fromEntries(pairs)), ...settingsFromArgs(args) }, dir);
      const startedAt = startOfProcess(stat);
      const process = {
        pid,
        unit: unit || undefined,
        exe: exe.replace(/ \(deleted\)$/, ''),
        user: user === 'UNKNOWN' ? 'root' : user,
        startedAt,
        dir,
        settings,
      };
      return {
        process,
        server: exe !== '' && ((meant !== '' && unit === meant) || !isOtherEtcd(unit, args, settings)),
      };
    })
    .filter(({ server }) => server)
    .map(({ process }) => process);
}

/** Whether an etcd with these arguments is no server at all, or one of another cluster by design, or quorate's own. */
export function isOtherEtcd(unit: string | undefined, args: string[], settings: Settings): boolean {
  const proxies = ['grpc-proxy', 'gateway', '--version'].includes(args[0] ?? '');
  return proxies || /etcd-events|quorate-/.test(`${unit} ${settings['data-dir']}`);
}
