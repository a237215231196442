import { posix } from 'node:path';
import type { ConfigFile, Settings } from '../../model/facts/facts.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { sh } from '../../remote/quote.js';
import { settingsFromConfigFile } from '../config/config-file.js';
import { settingsFromEnv } from '../config/env.js';
import { settingsFromArgs } from '../config/flags.js';
import { commandOf } from '../config/unit.js';
import { type MemberPlatform, Unrecognised } from '../platform.js';
import { type EtcdProcess, etcdProcesses, withLive } from '../processes.js';
import type { Survey } from '../survey.js';
import { startUnit, stopUnit, type Unit, unitLog, unitsIn } from '../units.js';
import { CONTAINER_RUNTIME, containerEnvFiles, containerNeeds } from './container.js';

/** So that a power cut does not undo it. Syncing the whole file system would stall the members that write to it. */
const SYNC_LINKS = '{ sync /etc/systemd/system /etc/systemd/system/*.wants 2>/dev/null || :; }';
const USUAL_UNITS = ['etcd.service', 'etcd_container.service', 'etcd-member.service', 'etcd3.service'];

/** etcd as a systemd unit, directly or in a container that the unit runs. */
export const systemd: MemberPlatform = {
  name: 'systemd',
  units: (host) => (host.vars.etcd_unit ? [host.vars.etcd_unit] : USUAL_UNITS),

  async detect(survey, host) {
    const hostname = survey.text('hostname').trim();
    const chosen = chooseUnit(survey, hostname, host.vars.etcd_unit);
    if (!chosen) return undefined;
    const { unit, process, args } = chosen;
    const configFile = process?.settings['config-file'] ?? settingsIn(unit.files, unit.id, hostname)['config-file'];
    if (configFile) await survey.ask(survey.unread([configFile]));
    const configFiles = survey.configFiles('yaml', configFile ? [configFile] : []);
    if (configFile && configFiles.length === 0)
      throw new Unrecognised(`${unit.id} names ${configFile}, which is missing`);
    const runtime = args.find((arg) => CONTAINER_RUNTIME.test(arg));
    const files = [...unit.files, ...(runtime ? await containerEnvFiles(survey, chosen) : []), ...configFiles];
    const written = settingsIn(files, unit.id, hostname);
    const outsider = etcdProcesses(survey).find((each) => dataDirOf(each.settings) === dataDirOf(written));
    if (unit.up && !process && outsider)
      throw new Unrecognised(`${unit.id} runs ${args[0]}, but etcd (process ${outsider.pid}) runs outside that unit`);
    return {
      platform: 'systemd',
      service: unit.id,
      enabled: unit.enabled,
      running: process !== undefined,
      startedAt: process?.startedAt,
      user: runtime ? (process?.user ?? 'root') : unit.user,
      binary: runtime ? undefined : (args.find((arg) => /^\/.*\/etcd$/.test(arg)) ?? process?.exe),
      needs: runtime ? containerNeeds(runtime, args, chosen.dir) : [],
      ...withLive(written, configFile ? undefined : process?.settings),
      files,
    };
  },

  settingsOf: (files, etcd, hostname) => settingsIn(files, etcd.service, hostname),

  // A unit of the same name in a directory that systemd prefers would hide the copy.
  stagedPath(file, layout, existing) {
    const own = existing?.service === layout.service ? existing.files[0]?.path : undefined;
    return posix.basename(file.path) === layout.service && own?.startsWith('/etc/') ? own : file.path;
  },

  // Enabling takes a reload, which need not hold the start up.
  start: ({ service, enabled }) =>
    enabled
      ? startUnit(service)
      : `${startUnit(service)} && ${sh`systemctl enable --quiet -- ${service}`} && ${SYNC_LINKS}`,
  stop: ({ service }) => stopUnit(service, 5),
  disable: ({ service }) => `${sh`systemctl disable --quiet -- ${service}`} && ${SYNC_LINKS}`,
  alive: ({ service }) => sh`systemctl show -p SubState -- ${service} | grep -Eq '=(running|start.*)$'`,
  log: ({ service }) => unitLog(service),
};

function settingsIn(files: ConfigFile[], unit: string, hostname: string): Settings {
  const configFile = files.find((file) => file.syntax === 'yaml');
  if (configFile) return settingsFromConfigFile(configFile);
  const { args, env } = commandOf(files, unit, hostname);
  // A container runtime has flags of its own, such as --name.
  const program = args.findLastIndex((arg) => /(^|\/)etcd(:[\w.-]+)?$/.test(arg));
  const own = args.some((arg) => CONTAINER_RUNTIME.test(arg)) ? args.slice(program < 0 ? args.length : program) : args;
  const flags = Object.entries(settingsFromArgs(own)).filter(([, value]) => value && !value.includes('$'));
  return { ...settingsFromEnv(env), ...Object.fromEntries(flags) };
}

interface Candidate {
  unit: Unit;
  args: string[];
  dir: string;
  process?: EtcdProcess;
}

function chooseUnit(survey: Survey, hostname: string, named: string | undefined): Candidate | undefined {
  const processes = etcdProcesses(survey);
  const candidates = unitsIn(survey).flatMap((unit): Candidate[] => {
    const usual = named ? [named, `${named}.service`].includes(unit.id) : USUAL_UNITS.includes(unit.id);
    const own = processes.find((process) => process.unit === unit.id);
    if (!usual && (named || !own)) return [];
    const { args, dir } = commandOf(unit.files, unit.id, hostname);
    if (!usual && !args.some((arg) => /(^|\/)etcd$/.test(arg))) return [];
    // A container's process is in the runtime's cgroup, not the unit's.
    const contained = unit.active && args.some((arg) => CONTAINER_RUNTIME.test(arg)) ? processes[0] : undefined;
    return [{ unit, args, dir, process: own ?? contained }];
  });
  const running = candidates.filter((candidate) => candidate.process);
  const usual = candidates.find(({ unit, process }) => USUAL_UNITS.includes(unit.id) && (process || unit.enabled));
  if (usual?.process || (usual && !running.some(({ unit }) => USUAL_UNITS.includes(unit.id)))) return usual;
  if (running.length > 1) {
    throw new Unrecognised(`runs etcd as ${running.map(({ unit }) => unit.id).join(' and ')}; set etcd_unit to one`);
  }
  return running[0] ?? candidates[0];
}
