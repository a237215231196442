import { posix } from 'node:path';
import type { ConfigFile, Installation } from '../../model/facts/facts.js';
import { copyPathOf, REHEARSAL } from '../../model/facts/rehearsal.js';
import { Unrecognised } from '../platform.js';
import type { FileCopy } from './rehearsal.js';

// A container has a name, and perhaps ports and a cgroup, that its copy may not share.

export const BUNDLE_COPY = `/run/${REHEARSAL}`;

/** A runtime's daemon keeps a container when its unit stops. */
export const REMOVE_CONTAINER = `for runtime in docker podman nerdctl; do
  ! command -v $runtime >/dev/null || timeout 20 $runtime rm -f ${REHEARSAL} >/dev/null 2>&1
done`;

/** From `run` to the image, which is the first word that names etcd and is neither an option nor the value of one. */
const RUN_OPTIONS =
  /(\b(?:docker|podman|nerdctl)(?:[ \t]+\S+)*?[ \t]+run)((?:[ \t]+(?:--(?:rm|privileged|init|read-only|replace|detach|tty|interactive)|-[dit]+|-\S*=\S*|-\S+[ \t]+[^\s-]\S*|-\S+)(?=\s))*)/g;
const EXCLUSIVE = /[ \t]+(?:--name|--cidfile|--conmon-pidfile|--pidfile|--restart|--publish|-p)(?:=|[ \t]+)\S+/g;
const RUNC_RUN = /(\brunc(?:[ \t]+\S+)*?[ \t]+run)\b.*$/m;

export function runsContainer(text: string): boolean {
  return text.search(RUN_OPTIONS) >= 0;
}

/** `text` is a unit or a script, with its continued lines joined. */
export function asOtherContainer(text: string): string {
  return text
    .replace(RUN_OPTIONS, (_, run, options: string) => `${run} --name ${REHEARSAL}${options.replace(EXCLUSIVE, '')}`)
    .replace(RUNC_RUN, `$1 --bundle ${BUNDLE_COPY} ${REHEARSAL}`);
}

export function bundleConfigOf({ needs }: Installation): string | undefined {
  return needs.find((path) => posix.basename(path) === 'config.json');
}

/** A bundle with the member's root file system, in which the copies of `sourced` are mounted over the real files. */
export function bundleCopy(path: string, text: string, sourced: ConfigFile[]): FileCopy {
  let config: { root: { path: string }; mounts?: object[]; linux?: object };
  try {
    config = JSON.parse(text);
    config.root.path = posix.resolve(posix.dirname(path), config.root.path);
  } catch (cause) {
    throw new Unrecognised(`${path} is not the config of a container`, { cause });
  }
  const mounts = sourced.map((file) => ({
    destination: file.path,
    type: 'bind',
    source: copyPathOf(file.path),
    options: ['bind', 'ro'],
  }));
  const copy = {
    ...config,
    mounts: [...(config.mounts ?? []), ...mounts],
    linux: { ...config.linux, cgroupsPath: undefined },
  };
  return { path: `${BUNDLE_COPY}/config.json`, text: JSON.stringify(copy), owner: 'root:root', mode: '600' };
}
