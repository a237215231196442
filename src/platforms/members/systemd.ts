import { posix } from 'node:path';
import type { ConfigFile, Installation, Settings } from '../../model/facts/facts.js';
import { USUAL_UNITS } from '../../model/facts/named-unit.js';
import { logFilesOf } from '../../model/facts/paths.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { listed, unique } from '../../model/words.js';
import { flush } from '../../remote/flush.js';
import { sh } from '../../remote/quote.js';
import { withDataDir } from '../config/effective.js';
import { pathFrom } from '../config/launch.js';
import { readUnit, type UnitReading } from '../config/read-unit.js';
import { isKnown } from '../config/specifiers.js';
import { Damaged, type MemberPlatform, Unrecognised } from '../platform.js';
import { type EtcdProcess, etcdProcesses, withLive } from '../processes.js';
import type { Survey } from '../survey.js';
import { journalMatches, startUnit, stopUnit } from '../units.js';
import { checkContainerMounts, checkMounts, containerEnvFiles, containerNeeds } from './container.js';
import { type Candidate, chooseUnit, HOST_SURVEY } from './unit-choice.js';
import { DROP_IN_SURVEY, helpersOf, pathsOfUnit } from './unit-files.js';

/** So that a power cut does not undo it. Syncing the whole file system would stall the members that write to it. */
const SYNC_LINKS = `{ ${flush('/etc/systemd/system /etc/systemd/system/*.wants')} 2>/dev/null || :; }`;

/** etcd as a systemd unit, directly or in a container that the unit runs. */
export const systemd: MemberPlatform = {
  name: 'systemd',
  units: (host) => (host.vars.etcd_unit ? [host.vars.etcd_unit] : USUAL_UNITS),

  survey: () => `${HOST_SURVEY}\n${DROP_IN_SURVEY}\nsay etcd-on-path; command -v etcd`,

  async detect(survey, host) {
    const chosen = await chooseUnit(survey, host.vars.etcd_unit);
    return chosen && installationOf(survey, chosen);
  },

  settingsOf: (files, { service, host }, hostname) =>
    readUnit(files, service, host?.hostname === hostname ? host : { hostname }).settings,
  read: readUnit,

  // A unit of the same name in a directory that systemd prefers would hide the copy.
  stagedPath(file, layout, existing) {
    const own = existing?.service === layout.service ? existing.files[0]?.path : undefined;
    if (posix.basename(file.path) !== layout.service) return file.path;
    // A unit that was linked in from elsewhere would not be found there without its link.
    const found = file.path.includes('/systemd/') ? file.path : `/etc/systemd/system/${layout.service}`;
    return own?.startsWith('/etc/') ? own : found;
  },

  // Enabling takes a reload, which need not hold the start up.
  start: ({ service, enabled }) =>
    enabled
      ? startUnit(service)
      : `${startUnit(service)} && ${sh`systemctl enable --quiet -- ${service}`} && ${SYNC_LINKS}`,
  stop: ({ service }) => stopUnit(service, 5),
  // Nothing else would show that a template has this instance, so an empty directory for its drop-ins is left.
  disable: ({ service }) =>
    [
      ...(service.includes('@') ? [sh`mkdir -p /etc/systemd/system/${service}.d`] : []),
      sh`systemctl disable --quiet -- ${service}`,
      SYNC_LINKS,
    ].join(' && '),
  alive: ({ service }) => sh`systemctl show -p SubState -- ${service} | grep -Eq '=(running|start.*)$'`,
  log: (etcd) =>
    [
      `journalctl --no-pager -o cat -n 60 ${journalMatches(etcd.service)}`,
      ...logFiles(etcd).map((path) => sh`tail -n 8 -- ${path} 2>/dev/null`),
    ].join('\n'),
  recentLog: ({ service }, minutes) => sh`journalctl --no-pager -q -o cat --since=-${minutes}min -u ${service}`,
};

/** Where etcd, or systemd for it, writes its log in place of the journal. */
function logFiles({ settings, files }: Installation): string[] {
  const redirects = files.flatMap(({ text }) => [...text.matchAll(/^Standard(?:Output|Error)=\w+:(\/.*?)\s*$/gm)]);
  return unique([...redirects.map(([, path]) => path), ...logFilesOf(settings)]);
}

async function installationOf(survey: Survey, chosen: Candidate): Promise<Installation> {
  const { unit, host, process } = chosen;
  const files = await withFilesOfEtcd(survey, chosen);
  const reading = readUnit(files, unit.id, host);
  const { runtime, launch, service } = reading;
  const { args, dir } = launch.invocation;
  refuseGuesswork(survey, chosen, reading);
  const helpers = await helpersOf(survey, reading);
  const onPath = survey.text('etcd-on-path').trim() || undefined;
  const program = args[0]?.includes('/') ? pathFrom(dir, args[0]) : (process?.exe ?? onPath);
  const missing = service.environmentFiles.find(
    ({ path, optional }) => !optional && !/[*?]/.test(path) && !survey.file(path),
  );
  return {
    platform: 'systemd',
    service: unit.id,
    enabled: unit.enabled,
    running: process !== undefined,
    startedAt: process?.startedAt,
    user: runtime ? (process?.user ?? 'root') : unit.user,
    binary: runtime ? undefined : program,
    needs: unique([...(runtime ? containerNeeds(runtime, args, dir) : []), ...helpers.programs]),
    paths: pathsOfUnit(reading),
    host,
    missingFile: missing?.path,
    ...settingsWith(reading, process, files),
    files: [...files, ...helpers.scripts.filter(({ path }) => !files.some((file) => file.path === path))],
  };
}

/** The unit's files, and those that the container runtime or etcd itself reads. */
async function withFilesOfEtcd(survey: Survey, chosen: Candidate): Promise<ConfigFile[]> {
  const { unit, files, reading, process } = chosen;
  const { args } = reading.launch.invocation;
  const configFile = reading.configFile ?? process?.settings['config-file'];
  if (configFile && !isKnown(configFile)) throw new Unrecognised(`${unit.id} works out its config-file as it starts`);
  const named = configFile ? [configFile] : [];
  await survey.ask(survey.unread(named));
  const configFiles = survey.configFiles('yaml', named);
  if (configFiles.length < named.length) throw new Damaged(`${unit.id} names ${configFile}, which is missing`);
  const forContainer = reading.runtime
    ? await containerEnvFiles(survey, { unit: { ...unit, files }, args, process })
    : [];
  return [...files, ...forContainer, ...configFiles];
}

/** Without these, a member that does not run can be neither found nor reached. */
const ESSENTIAL = /^(data-dir|wal-dir|.+-file|.+-urls)$/;

/** Throws unless it is certain where this etcd keeps its data, and how it is started. */
function refuseGuesswork(survey: Survey, { unit, process }: Candidate, reading: UnitReading): void {
  const { obstacle, computed, settings, runtime, launch, named } = reading;
  if (obstacle) throw new Unrecognised(obstacle);
  const outsider = etcdProcesses(survey).find((each) => dataDirOf(liveSettingsOf(each)) === dataDirOf(settings));
  const [program] = launch.invocation.args;
  if (unit.up && !process && outsider)
    throw new Unrecognised(`${unit.id} runs ${program}, but etcd (process ${outsider.pid}) runs outside that unit`);
  if (!named.every(isKnown))
    throw new Unrecognised(`${unit.id} names a file by a specifier that quorate cannot resolve`);
  const [fragment] = unit.files;
  if (fragment?.path.startsWith('/run/'))
    throw new Unrecognised(`${fragment.path} is generated, so an edit of it would not last`);
  const root = ['RootDirectory', 'RootImage'].find((key) => reading.service.last(key));
  if (root) throw new Unrecognised(`${unit.id} sets ${root}, so its paths are not the host's`);
  const binds = ['BindPaths', 'BindReadOnlyPaths'].flatMap((key) => reading.service.list(key));
  checkMounts(unit.id, binds, { ...process?.settings, ...settings });
  if (runtime) checkContainerMounts(unit.id, launch.invocation.args, settings, process?.settings);
  const unsettled = [...computed, ...(settings['data-dir'] ? [] : ['data-dir'])].filter((name) => ESSENTIAL.test(name));
  if (!process && unsettled.length > 0)
    throw new Unrecognised(`${unit.id} is stopped, and only a start would settle its ${listed(unique(unsettled))}`);
}

function liveSettingsOf({ settings, dir }: EtcdProcess): Settings {
  return withDataDir(settings, dir);
}

function settingsWith(
  { settings, defaultDataDir, computed, runtime, configFile }: UnitReading,
  process: EtcdProcess | undefined,
  files: ConfigFile[],
): Pick<Installation, 'settings' | 'liveSettings' | 'damage'> {
  if (!process) return { settings };
  const yaml = files.find((file) => file.syntax === 'yaml');
  if (yaml) {
    const damage = configFile ? undefined : `its process has read ${yaml.path}, which its unit no longer names`;
    return { settings: withDataDir(settings, process.dir), damage };
  }
  // The data is where the process has it, even if the files have lost the line that says so.
  const { 'data-dir': _, ...given } = settings;
  const written = defaultDataDir && process.settings['data-dir'] ? given : settings;
  // An image may set a data-dir of its own, and the default one follows from the name.
  const implied = runtime || !process.settings['data-dir'] ? ['data-dir'] : [];
  return withLive(written, liveSettingsOf(process), files, [...computed, ...implied]);
}
