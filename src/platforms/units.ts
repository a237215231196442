import type { ConfigFile } from '../model/facts/facts.js';
import { sh } from '../remote/quote.js';
import type { Survey } from './survey.js';

export interface Unit {
  id: string;
  enabled: boolean;
  /** Anything but stopped on purpose. */
  active: boolean;
  up: boolean;
  /** Seconds after boot. */
  startedAt?: number;
  user: string;
  /** The unit file, its drop-ins and its environment files, in the order in which systemd reads them. */
  files: ConfigFile[];
}

/** RHEL 7's systemctl stops after the first unit if it does not know one. It prints the files as `EnvironmentFile`. */
const PROPERTIES =
  'Id,LoadState,ActiveState,UnitFileState,User,FragmentPath,DropInPaths,EnvironmentFiles,ExecMainStartTimestampMonotonic';

/** Between them, these hold systemd's whole search path. */
const UNIT_FILES =
  '/etc/systemd/*/$u /run/systemd/*/$u /lib/systemd/*/$u /usr/lib/systemd/*/$u /usr/local/lib/systemd/*/$u';

/** `alsoUnits` is shell text that expands to more names. */
export function unitSurvey(names: string[], alsoUnits: string): string {
  // Most of the names exist on few hosts, and systemd is slow to say so.
  const plain = names.filter((name) => /^[\w-]+\.service$/.test(name));
  return `set -- ${sh`${names.filter((name) => !plain.includes(name))}`}
for u in ${plain.join(' ')}; do for f in ${UNIT_FILES}; do [ ! -e "$f" ] || { set -- "$@" $u; break; }; done; done
set -- "$@" ${alsoUnits}
shown=$([ $# = 0 ] || systemctl show -p ${PROPERTIES} -- "$@")
say units; printf '%s\\n' "$shown"
show $(printf '%s\\n' "$shown" | sed -n 's/ (ignore_errors=.*//; s/^FragmentPath=//p; s/^DropInPaths=//p; s/^EnvironmentFiles*=//p' | sort -u)`;
}

/** The surveyed units that exist. */
export function unitsIn(survey: Survey): Unit[] {
  const units = survey
    .text('units')
    .split('\n\n')
    .flatMap((block): Unit[] => {
      const values = (name: string): string[] =>
        [...block.matchAll(new RegExp(`^${name}=(.+?)(?: \\(ignore_errors=.*)?$`, 'gm'))].map(
          (match) => match[1] ?? '',
        );
      const value = (name: string): string => values(name)[0] ?? '';
      if (value('LoadState') !== 'loaded') return [];
      const unitFiles = [value('FragmentPath'), ...value('DropInPaths').split(' ')];
      return [
        {
          id: value('Id'),
          enabled: value('UnitFileState').startsWith('enabled'),
          active: value('ActiveState') !== 'inactive',
          up: value('ActiveState') === 'active',
          startedAt: Number(value('ExecMainStartTimestampMonotonic')) / 1e6 || undefined,
          user: value('User') || 'root',
          files: [...survey.configFiles('unit', unitFiles), ...survey.configFiles('env', values('EnvironmentFiles?'))],
        },
      ];
    });
  return units.filter((unit, i) => units.findIndex((other) => other.id === unit.id) === i);
}

/** A stop can hang for 90 s when a peer has died silently. etcd and its clients are safe to kill. */
export function stopUnit(unit: string, seconds: number): string {
  return sh`timeout ${seconds} systemctl stop -- ${unit} || {
  systemctl kill -s KILL -- ${unit}; timeout 20 systemctl stop -- ${unit}; }`;
}

/** The exit code of a blocking start proves nothing, and without quorum it never comes. */
export function startUnit(unit: string): string {
  return `${reloadIfOutdated(unit)}
${sh`systemctl reset-failed -- ${unit} 2>/dev/null
systemctl start --no-block -- ${unit}`}`;
}

/**
 * NeedDaemonReload looks only at the unit file that systemd has loaded. So it misses a first file, for a unit that
 * another unit names, and a new one in /etc that hides a package's. systemd 219 finds neither by itself.
 */
export function reloadIfOutdated(unit: string): string {
  return sh`own=/etc/systemd/system/${unit}; loaded=$(systemctl show -p LoadState,FragmentPath,NeedDaemonReload -- ${unit})
case $loaded in
  *NeedDaemonReload=yes* | *LoadState=not-found*) systemctl daemon-reload ;;
  *"FragmentPath=$own"*) ;;
  *) [ ! -e "$own" ] || systemctl daemon-reload ;;
esac`;
}

export function restartUnits(units: string[]): string {
  return units.map((unit) => `${stopUnit(unit, 25)}\n${startUnit(unit)} || exit`).join('\n');
}

export function unitLog(unit: string): string {
  return sh`journalctl --no-pager -o cat -n 60 -u ${unit}`;
}

/**
 * journalctl's matches for the log of a unit that runs etcd. systemd 219 files a line under no unit if the process has
 * exited by the time that it is read, and was not root's. That is just the line that says why etcd has exited.
 */
export function journalMatches(unit: string): string {
  const pid = sh`$(systemctl show -p ExecMainPID -- ${unit} | cut -d= -f2)`;
  return `${sh`_SYSTEMD_UNIT=${unit} + UNIT=${unit}`} + SYSLOG_IDENTIFIER=etcd _PID="${pid}"`;
}
