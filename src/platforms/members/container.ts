import { posix } from 'node:path';
import type { ConfigFile, Settings } from '../../model/facts/facts.js';
import { pathsOf } from '../../model/facts/paths.js';
import { parseEnv, settingsFromEnv } from '../config/env.js';
import { Unrecognised } from '../platform.js';
import type { EtcdProcess } from '../processes.js';
import type { Survey } from '../survey.js';
import type { Unit } from '../units.js';

// What differs where a systemd unit runs etcd in a container, as OpenShift 3's containerized installs do.

/** The entry point of OpenShift's system container sources it, so the unit need not name it. */
const SOURCED = '/etc/etcd/etcd.conf';

export function optionValues(args: string[], option: RegExp): string[] {
  return args.flatMap((arg, i) => {
    const [name = '', value = args[i + 1] ?? ''] = arg.split(/=(.*)/);
    return option.test(name) ? [value] : [];
  });
}

/** The environment files that reach the container without passing through the unit. */
export async function containerEnvFiles(
  survey: Survey,
  { unit, args, process }: { unit: Unit; args: string[]; process?: EtcdProcess },
): Promise<ConfigFile[]> {
  const named = optionValues(args, /^--env-file$/);
  const configured = unit.files.some((file) => /^[^#\n]*(ETCD_DATA_DIR|--data-dir)/m.test(file.text));
  const paths = named.length > 0 || configured ? named : [SOURCED];
  await survey.ask(survey.unread(paths));
  const files = survey.configFiles('env', paths).filter(({ path }) => !unit.files.some((file) => file.path === path));
  if (paths === named || !process) return files;
  const { name } = settingsFromEnv(parseEnv(survey.file(SOURCED)?.text ?? ''));
  if (name && name === process.settings.name) return files;
  throw new Unrecognised(`${unit.id} runs etcd in a container whose settings are in neither the unit nor ${SOURCED}`);
}

/** The runtime and, as runc pulls no image, its bundle. */
export function containerNeeds(runtime: string, args: string[], workingDir: string): string[] {
  const [bundle = '.'] = optionValues(args, /^(-b|--bundle)$/);
  const paths = [runtime, runtime.endsWith('runc') ? posix.resolve(workingDir, bundle, 'config.json') : ''];
  return paths.filter((path) => path.startsWith('/'));
}

function isWithin(path: string, dir: string): boolean {
  return `${path}/`.startsWith(posix.join(dir, '/'));
}

/** quorate reads and writes the host's files, so etcd must see each at the same path. `mounts` are `SOURCE:TARGET`. */
export function checkMounts(unit: string, mounts: string[], settings: Settings): void {
  for (const mount of mounts) {
    const [source = '', target = source] = mount.replace(/^-/, '').split(':');
    const moved = posix.join(source, '/') !== posix.join(target, '/');
    if (moved && pathsOf(settings).some((path) => isWithin(path, target)))
      throw new Unrecognised(`${unit} mounts ${source} at another path, ${target}`);
  }
}

/** The same for a container, whose data must also be on a mount at all. Those of runc are in its bundle. */
export function checkContainerMounts(unit: string, args: string[], written: Settings, live?: Settings): void {
  if (args[0]?.endsWith('runc')) return;
  const field = (mount: string, names: string): string =>
    new RegExp(`(?:^|,)(?:${names})=([^,]*)`).exec(mount)?.[1] ?? '';
  const mounts = [
    ...optionValues(args, /^(-v|--volume)$/),
    ...optionValues(args, /^--mount$/).map((it) => `${field(it, 'source|src')}:${field(it, 'target|destination|dst')}`),
  ];
  checkMounts(unit, mounts, { ...live, ...written });
  const dir = written['data-dir'];
  if (dir && !mounts.some((mount) => mount.includes(':') && isWithin(dir, mount.split(':')[1] ?? '')))
    throw new Unrecognised(`${unit} keeps its data in ${dir}, which is not a directory of the host`);
}
