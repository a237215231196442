import { posix } from 'node:path';
import { REHEARSAL } from '../model/facts/rehearsal.js';
import { flush } from '../remote/flush.js';
import { sh } from '../remote/quote.js';
import { parseConfig } from './config/yaml.js';
import { Unrecognised } from './platform.js';
import type { HostFile, Survey } from './survey.js';

// The kubelet acts on a manifest the moment that it changes. So a stopped pod's manifest is parked beside the kubelet's
// directory, an edit is made to a parked copy, and only a start puts that in place.

const DIRS = ['/etc/kubernetes/manifests', '/etc/origin/node/pods'];
const PARKED = '.quorate-parked';

export function parkedPath(path: string): string {
  return path.endsWith(PARKED) ? path : posix.join(path, '../..', posix.basename(path) + PARKED);
}

function livePath(path: string): string {
  const dir = DIRS.find((each) => posix.dirname(each) === posix.dirname(path));
  return dir && path.endsWith(PARKED) ? `${dir}/${posix.basename(path, PARKED)}` : path;
}

/** Leaves in `$next` the manifest that a start would use: the parked one, unless an installer has written one since. */
export function nextManifest(path: string): string {
  return sh`live=${livePath(path)} parked=${parkedPath(path)}
if [ -e "$parked" ] && ! [ "$live" -nt "$parked" ]; then next=$parked; else next=$live; fi`;
}

const KUBELETS = `grep -lxs -e kubelet -e hyperkube /proc/[0-9]*/comm`;
export const KUBELET_RUNS = `[ -n "$(${KUBELETS})" ]`;
export const NEEDS_KUBELET = `${KUBELET_RUNS} || { echo 'no kubelet is running; start it with systemctl start kubelet' >&2; exit 1; }`;

export const POD_SURVEY = `${DIRS.map(
  (dir) => `show ${dir}/* ${posix.dirname(dir)}/*${PARKED}
for p in ${posix.dirname(dir)}/*${PARKED}; do
  [ ! -e "$p" ] || [ ! "${dir}/$(basename "$p" ${PARKED})" -nt "$p" ] || say outdated "$p"
done`,
).join('\n')}
for comm in $(${KUBELETS}); do say kubelet; cat "\${comm%/comm}/cmdline"; done`;

export interface Container {
  command?: unknown[];
  args?: unknown[];
  env?: { name: string; value?: unknown }[];
  volumeMounts?: { name: string; mountPath: string }[];
  livenessProbe?: Probe;
  startupProbe?: Probe;
}

interface Probe {
  exec?: unknown;
  httpGet?: { port?: unknown };
}

export interface Pod {
  /** Where the kubelet looks for it. */
  path: string;
  /** What a start would use. */
  file: HostFile;
  enabled: boolean;
  /** `file` is a parked one. */
  parked: boolean;
}

export function specOf(file: { path: string; text: string }): {
  containers: Container[];
  volumes: { name: string; hostPath?: { path: string } }[];
} {
  const spec = parseConfig(file.text, file.path).toJS()?.spec;
  const list = <T>(value: unknown): T[] => (Array.isArray(value) ? value.filter(Boolean) : []);
  return { containers: list(spec?.containers), volumes: list(spec?.volumes) };
}

export function commandLine({ command, args }: Container): string[] {
  return [command ?? [], args ?? []].flat().map(String);
}

/** The one static pod that runs `program`. Manifests that do not match `hint` are not even parsed. */
export function findPod(
  survey: Survey,
  program: string,
  hint: RegExp,
  runs: (container: Container) => boolean,
): Pod | undefined {
  const outdated = survey.all('outdated').map(({ key }) => key);
  const files = survey
    .allFiles()
    .filter(({ path }) => DIRS.includes(posix.dirname(livePath(path))) && !outdated.includes(path))
    .filter(({ path }) => !path.includes(REHEARSAL))
    .filter((file) => hint.test(file.text) && specOf(file).containers.some(runs));
  const paths = [...new Set(files.map((file) => livePath(file.path)))];
  if (paths.length > 1) {
    throw new Unrecognised(`${paths.join(' and ')} each run ${program}, as the kubelet reads every file there`);
  }
  const file = files.find(({ path }) => path.endsWith(PARKED)) ?? files[0];
  if (!file) return undefined;
  const path = livePath(file.path);
  return { path, file, enabled: survey.file(path) !== undefined, parked: file.path !== path };
}

/** quorate reads and writes the host's files, so the container must see each at the same path. */
export function checkMounted(file: HostFile, container: Container, paths: string[]): void {
  const { volumes } = specOf(file);
  const mounts = [container.volumeMounts ?? []]
    .flat()
    .sort((a, b) => `${b.mountPath}`.length - `${a.mountPath}`.length);
  for (const path of paths) {
    const mount = mounts.find((each) => `${path}/`.startsWith(posix.join(`${each.mountPath}`, '/')));
    const source = volumes.find((volume) => volume.name === mount?.name)?.hostPath?.path;
    if (!source) throw new Unrecognised(`${file.path} uses ${path}, which is not on a hostPath volume`);
    if (posix.join(source, '/') !== posix.join(`${mount?.mountPath}`, '/'))
      throw new Unrecognised(`${file.path} mounts ${source} at another path, ${mount?.mountPath}`);
  }
}

export function parkPod(path: string): string {
  return `${nextManifest(path)}
if [ -e "$live" ]; then
  [ "$next" = "$live" ] || { chmod --reference="$live" "$parked" && parked=$parked.$(date -u +%Y%m%dT%H%M%S); }
  mv -f --backup=numbered -- "$live" "$parked" && ${flush('"${live%/*}" "${parked%/*}"')}
fi`;
}

/**
 * `pids` is shell text that prints the pod's processes. Without a kubelet nothing would start them again. A pod that
 * keeps crashing has none to wait for, so the kubelet is given a moment to see that the manifest is gone.
 * `isIdle` is a test that tells that the process has nothing left to finish, and need not be waited for any longer.
 */
export function stopPod(path: string, pids: string, seconds: number, isIdle = 'false'): string {
  return `pod_pids() { ${pids}; }
pod_idle() { ${isIdle}
}
pod_ends() { n=$(($1 * 10)); while [ -n "$(pod_pids)" ]; do [ $((n -= 1)) -gt 0 ] && ! \${2:-false} || return 1; sleep 0.1; done; }
linger=0
if [ -n "$(pod_pids)" ]; then ${NEEDS_KUBELET}; elif ${sh`[ -e ${path} ]`}; then linger=3; fi
{ ${parkPod(path)}
} && sleep $linger && { pod_ends ${seconds} pod_idle || { kill -s KILL $(pod_pids); pod_ends 20; }; }`;
}

export function startPod(path: string): string {
  return `${nextManifest(path)}
[ "$next" = "$live" ] || { mkdir -p "\${live%/*}" && mv -f -- "$parked" "$live" && ${flush('"${live%/*}"')}; } || exit
${NEEDS_KUBELET}`;
}

/** Where the container never ran, the kubelet knows why. */
export function podLog(container: string): string {
  return sh`log=$(ls -t /var/log/pods/*/${container}/*.log 2>/dev/null | head -n 1)
if [ -n "$log" ]; then tail -n 60 "$log" | cut -d' ' -f4-; else journalctl --no-pager -o cat -n 60 -u kubelet -u '*-node'; fi`;
}
