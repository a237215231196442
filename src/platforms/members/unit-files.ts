// Which files make up a member's unit, and which other paths it needs.
import { posix } from 'node:path';
import type { ConfigFile, UnitHost } from '../../model/facts/facts.js';
import { unique } from '../../model/words.js';
import { readUnit, type UnitReading } from '../config/read-unit.js';
import { isKnown } from '../config/specifiers.js';
import { Service } from '../config/unit.js';
import type { Survey } from '../survey.js';
import type { Unit } from '../units.js';

/** systemd lists only the drop-ins that it has loaded, but reads them all again before the next start. */
export const DROP_IN_SURVEY = 'show /etc/systemd/system/*etcd*.service.d/*.conf';

const SHELL_SCRIPT = /^#! *\S*(\/|\/env +)(ba|da)?sh\s/;
const PACKAGED = /^(\/usr)?\/s?bin\//;
/** From coreutils, util-linux and the like, which every host has. */
const EVERYWHERE =
  /\/((ba|da)?sh|env|nice|ionice|chrt|taskset|prlimit|nohup|setsid|stdbuf|mkdir|ch(own|mod|grp)|install|touch|ln|rm|cp|mv|test|sleep|echo|kill|true|systemctl)$/;

/** The unit file, then its drop-ins by name. Of two with one name, that in /etc counts. */
export function inUnitOrder([fragment, ...dropIns]: ConfigFile[]): ConfigFile[] {
  const inEtc = (file: ConfigFile): number => Number(file.path.startsWith('/etc/'));
  const byName = new Map([...dropIns].sort((a, b) => inEtc(a) - inEtc(b)).map((it) => [posix.basename(it.path), it]));
  const sorted = [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, file]) => file);
  return fragment ? [fragment, ...sorted] : [];
}

/** Those of `paths` that an `EnvironmentFile=` names, in the order in which systemd reads them. */
export function environmentFilesAmong(paths: string[], service: Service): string[] {
  const named = service.environmentFiles.flatMap(({ path }) => {
    const glob = path
      .replace(/[.+^${}()|\\]/g, '\\$&')
      .replaceAll('?', '[^/]')
      .replaceAll('*', '[^/]*');
    return paths.filter((each) => each === path || (/[*?]/.test(path) && new RegExp(`^${glob}$`).test(each))).sort();
  });
  return unique(named.reverse()).reverse();
}

/** The unit's files as its next start would find them: those of systemd, and the scripts that lead to etcd. */
export async function filesOfUnit(survey: Survey, unit: Unit, host: UnitHost): Promise<ConfigFile[]> {
  const onHost = (): string[] => survey.allFiles().map(({ path }) => path);
  const dropIns = onHost().filter((path) => posix.dirname(path) === `/etc/systemd/system/${unit.id}.d`);
  const units = inUnitOrder([
    ...unit.files.filter((it) => it.syntax === 'unit'),
    ...survey.configFiles('unit', dropIns),
  ]);
  const service = new Service(units, unit.id, host);
  await survey.ask(survey.unread(service.environmentFiles.map(({ path }) => path).filter(isKnown)));
  const files = [...units, ...survey.configFiles('env', environmentFilesAmong(onHost(), service))];
  for (;;) {
    const { scripts } = readUnit(files, unit.id, host).launch;
    await survey.ask(survey.unread(scripts));
    const more = survey
      .configFiles('script', unique(scripts))
      .filter(({ path, text }) => !files.some((file) => file.path === path) && mayBeShell(text));
    if (more.length === 0) return files;
    files.push(...more);
  }
}

/** A file that is sourced has no `#!` line. */
function mayBeShell(text: string): boolean {
  return text.startsWith('#!') ? SHELL_SCRIPT.test(text) : isKnown(text);
}

/** What the unit runs besides etcd: shell scripts of its own, which can be copied, and programs, which cannot. */
export async function helpersOf(
  survey: Survey,
  { service, launch }: UnitReading,
): Promise<{ scripts: ConfigFile[]; programs: string[] }> {
  const env = service.environment;
  const commands = ['ExecCondition', 'ExecStartPre', 'ExecStartPost', 'ExecStop', 'ExecStopPost']
    .flatMap((key) => service.all(key))
    .map((line) => service.command(line, env));
  const usable = (path: string): boolean => path.startsWith('/') && isKnown(path) && !EVERYWHERE.test(path);
  const run = commands.map(({ args: [program = '', script = ''] }) =>
    /\/(ba|da)?sh$/.test(program) ? script : program,
  );
  const own = unique(run).filter((path) => usable(path) && !PACKAGED.test(path) && !/\/etcd(ctl|utl)$/.test(path));
  await survey.ask(survey.unread(own.filter((path) => !/\s/.test(path))));
  const scripts = survey.configFiles('script', own).filter(({ text }) => mayBeShell(text));
  const required = commands.flatMap(({ args: [program = ''], optional }) => (optional ? [] : [program]));
  // etcd's own tools are copied with it.
  const programs = unique([...launch.wrappers, ...required]).filter(
    (path) => usable(path) && !scripts.some((file) => file.path === path) && !/\/etcd(ctl|utl)?$/.test(path),
  );
  return { scripts, programs };
}

/** Directories and files that must be there before the unit can start, apart from those in etcd's settings. */
export function pathsOfUnit({ service, launch }: UnitReading): string[] {
  const sandbox = ['ReadWritePaths', 'ReadWriteDirectories', 'ReadOnlyPaths', 'ReadOnlyDirectories']
    .flatMap((key) => service.list(key))
    .map((path) => path.replace(/^\+/, ''));
  const streams = ['StandardOutput', 'StandardError'].map(
    (key) => /^(?:file|append|truncate):(.*)/.exec(service.last(key) ?? '')?.[1],
  );
  const paths = [service.workingDirectory, launch.invocation.dir, ...sandbox, ...streams, ...launch.outputs];
  return unique(paths.map((path) => path?.replace(/(?<=.)\/+$/, ''))).filter(
    (path) => /^\/(?!(dev|proc|sys)(\/|$))./.test(path) && isKnown(path),
  );
}
