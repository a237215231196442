// The files and directories that etcd's settings name.
import type { Settings } from './facts.js';
import { dataDirOf } from './settings.js';

const PATH_SETTING = /^(data-dir|wal-dir|.+-file)$/;
/** Outputs that are not files. */
const LOG_STREAM = /^(default|stdout|stderr|systemd\/journal|\/dev\/.*|\w+:\/\/.*)$/;

/** The settings with `change` made to each path in them. */
export function withPaths(settings: Settings, change: (path: string) => string): Settings {
  const changed = (name: string, value: string): string => {
    if (PATH_SETTING.test(name)) return change(value);
    if (name === 'log-outputs') return value.replace(/[^,]+/g, (each) => (LOG_STREAM.test(each) ? each : change(each)));
    return name === 'auth-token' ? value.replace(/(?<=,(?:pub|priv)-key=)[^,]+/g, change) : value;
  };
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, value && changed(name, value)]));
}

export function pathsOf(settings: Settings): string[] {
  const paths: string[] = [];
  withPaths(settings, (path) => {
    paths.push(path);
    return path;
  });
  return paths;
}

export function logFilesOf(settings: Settings): string[] {
  return pathsOf({ 'log-outputs': settings['log-outputs'] ?? '' });
}

/** The WAL's directory, if it has one of its own. Facts that an older release gathered may give an empty one. */
export function walDirOf(settings: Settings): string | undefined {
  const dir = settings['wal-dir']?.replace(/(?<=.)\/+$/, '');
  return dir && dir !== `${dataDirOf(settings)}/member/wal` ? dir : undefined;
}
