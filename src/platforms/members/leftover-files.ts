import { posix } from 'node:path';
import type { ConfigFile, Installation } from '../../model/facts/facts.js';
import { unique } from '../../model/words.js';
import { readUnit } from '../config/read-unit.js';
import { Service } from '../config/unit.js';
import { environmentFilesAmong, inUnitOrder } from './unit-files.js';

/** Settings on which a join depends. A host may keep tuning of its own. */
const DECISIVE = /^(name|data-dir|wal-dir|initial-cluster(-state)?|discovery.*|force-new-cluster|.+-(file|urls))$/;

/**
 * Drop-ins and optional environment files that a joiner has and its model lacks. They stay, and systemd reads them
 * too. Gives the first that would undo what is written, with the setting that it changes.
 */
export function overridingFile(
  existing: Installation,
  { service, files, host }: Installation,
): { path: string; setting: string } | undefined {
  if (existing.service !== service || !host) return undefined;
  const left = existing.files.slice(1).filter(({ path }) => !files.some((file) => file.path === path));
  const isDropIn = ({ syntax }: ConfigFile): boolean => syntax === 'unit';
  // One of the same name in /etc hides it.
  const hidden = ({ path }: ConfigFile): boolean =>
    files.some((file) => file.path.startsWith('/etc/') && posix.basename(file.path) === posix.basename(path));
  const others = left.filter((file) => (isDropIn(file) ? !hidden(file) : file.syntax === 'env'));
  if (others.length === 0) return undefined;

  const intended = readUnit(files, service, host).settings;
  for (const count of others.keys()) {
    const pool = [...files, ...others.slice(0, count + 1)];
    const units = inUnitOrder(pool.filter(isDropIn));
    const named = environmentFilesAmong(
      pool.map(({ path }) => path),
      new Service(units, service, host),
    );
    const rest = files.filter((file) => !isDropIn(file) && !named.includes(file.path));
    const envFiles = named.flatMap((path) => pool.filter((file) => file.path === path));
    const { settings } = readUnit([...units, ...envFiles, ...rest], service, host);
    const setting = unique([...Object.keys(intended), ...Object.keys(settings)]).find(
      (name) => DECISIVE.test(name) && settings[name] !== intended[name],
    );
    const path = others[count]?.path;
    if (setting && path) return { path, setting };
  }
  return undefined;
}
