import { posix } from 'node:path';
import type { ConfigFile, Installation } from '../../model/facts/facts.js';
import { sh } from '../../remote/quote.js';
import type { Survey } from '../survey.js';

/** Of drop-ins with one name, systemd reads the one in the earliest of these. */
const UNIT_DIRS = ['/etc', '/run', '/usr/local/lib', '/usr/lib', '/lib'].map((dir) => `${dir}/systemd/system`);

/** From the disk, as systemd lists only those that it has loaded, and none for a unit that is yet to be written. */
export function dropInSurvey({ platform, service }: Installation): string {
  if (platform !== 'systemd') return '';
  return `show ${UNIT_DIRS.map((dir) => `${sh`${dir}/${service}.d`}/*.conf`).join(' ')}`;
}

/** `files` with the host's other drop-ins and their environment files, in the order in which systemd reads them. */
export async function withDropIns(files: ConfigFile[], survey: Survey): Promise<ConfigFile[]> {
  const isNew = (path: string): boolean => !files.some((file) => file.path === path);
  const found = survey.allFiles().flatMap(({ path }) => (/\.service\.d\//.test(path) && isNew(path) ? [path] : []));
  const [unit, ...given] = files.filter((file) => file.syntax === 'unit');
  if (!unit || found.length === 0) return files;
  const rank = ({ path }: ConfigFile): number => UNIT_DIRS.findIndex((dir) => path.startsWith(dir));
  const nameOf = ({ path }: ConfigFile): string => posix.basename(path);
  const dropIns = [...given, ...survey.configFiles('unit', found)]
    .sort((a, b) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b)) || rank(a) - rank(b))
    .filter((file, i, all) => all.findIndex((other) => nameOf(other) === nameOf(file)) === i);
  const envPaths = dropIns
    .filter(({ path }) => isNew(path))
    .flatMap(({ text }) => text.match(/(?<=^[ \t]*EnvironmentFile[ \t]*=[ \t]*-?)\/\S+/gm) ?? [])
    .filter(isNew);
  await survey.ask(survey.unread(envPaths));
  const rest = files.filter((file) => file.syntax !== 'unit');
  return [unit, ...dropIns, ...rest, ...survey.configFiles('env', envPaths)];
}
