import type { ConfigFile, Settings, UnitHost } from '../../model/facts/facts.js';
import { optionValues } from '../members/container.js';
import type { Reading } from '../platform.js';
import { settingsFromConfigFile } from './config-file.js';
import { resolved, withDataDir } from './effective.js';
import { settingsFromEnv } from './env.js';
import { settingsFromArgs } from './flags.js';
import { ASSIGNMENT, CONTAINER_RUNTIME, type Invocation, type Launch, launchOf } from './launch.js';
import { isKnown, UNKNOWN } from './specifiers.js';
import { Service } from './unit.js';

export interface UnitReading extends Reading {
  service: Service;
  launch: Launch;
  /** The container runtime that it starts, if not etcd itself. */
  runtime?: string;
  configFile?: string;
  /** No file gives a data-dir, so the one in `settings` is etcd's default. */
  defaultDataDir: boolean;
}

/** What etcd would make of a start of this unit, from the files alone. */
export function readUnit(files: ConfigFile[], unit: string, host: UnitHost): UnitReading {
  const service = new Service(files, unit, host);
  const launch = launchOf(service, files);
  const [program = ''] = launch.invocation.args;
  const runtime = CONTAINER_RUNTIME.test(program) ? program : undefined;
  const { args, env, dir } = runtime ? inContainer(launch.invocation) : launch.invocation;
  const given = resolved({ ...settingsFromEnv(env), ...settingsFromArgs(args) }, dir);
  const configFile = given['config-file'];
  const yaml = files.find((file) => file.syntax === 'yaml');
  const written = yaml ? resolved(settingsFromConfigFile(yaml), dir) : given;
  // An image has a working directory of its own, and may set a data-dir.
  const all = Object.entries(runtime ? written : withDataDir(written, dir));
  const settings: Settings = Object.fromEntries(all.filter(([, value]) => isKnown(value)));
  const hidden = args.some(
    (arg, i) => !isKnown(arg) && !/^--?[\w-]+=/.test(arg) && !/^--?[\w-]+$/.test(args[i - 1] ?? ''),
  );
  return {
    settings,
    computed: all.flatMap(([name, value]) => (isKnown(value) ? [] : [name])),
    named: [
      ...service.environmentFiles.map(({ path }) => path),
      ...launch.scripts,
      ...(configFile ? [configFile] : []),
    ],
    obstacle: launch.obstacle ?? (hidden ? `${unit} gives etcd arguments that are worked out as it starts` : undefined),
    service,
    launch,
    runtime,
    configFile,
    defaultDataDir: written['data-dir'] === undefined,
  };
}

/** A container runtime has flags of its own, such as --name. etcd's follow its image or its program. */
function inContainer({ args, env }: Invocation): Invocation {
  const at = args.findLastIndex((arg, i) => /(^|\/)etcd(:[\w.-]+)?$/.test(arg) && args[i - 1] !== '--name');
  const variables = optionValues(args, /^(-e|--env)$/).map((option) => ASSIGNMENT.exec(option)?.slice(1) ?? []);
  return { args: at < 0 ? [] : args.slice(at), env: { ...env, ...Object.fromEntries(variables) }, dir: UNKNOWN };
}
