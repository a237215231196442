// What etcd makes of the settings that it is given.
import type { Settings } from '../../model/facts/facts.js';
import { withPaths } from '../../model/facts/paths.js';
import { pathFrom } from './launch.js';

/** etcd takes an empty value for none. */
export function withoutEmpty(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== ''));
}

/** The settings of an etcd that runs in `dir`, with each path made absolute. */
export function resolved(given: Settings, dir: string): Settings {
  return withPaths(withoutEmpty(given), (path) => pathFrom(dir, path));
}

/** Without a data-dir, etcd keeps its data in its working directory, under its name. */
export function withDataDir(settings: Settings, dir: string): Settings {
  return { ...settings, 'data-dir': settings['data-dir'] ?? pathFrom(dir, `${settings.name ?? 'default'}.etcd`) };
}
