import type { ConfigFile, Installation, Settings } from '../../model/facts/facts.js';
import { walDirOf } from '../../model/facts/paths.js';
import { dataDirOf, leavesOf, trustFilesOf } from '../../model/facts/settings.js';
import { unique } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { isAllowedSetting } from '../config/allowed.js';
import { withoutEmpty } from '../config/effective.js';
import { parseEnv, settingsFromEnv } from '../config/env.js';
import { settingsFromArgs } from '../config/flags.js';
import { words } from '../config/unit.js';
import { Damaged, type MemberPlatform, Unrecognised } from '../platform.js';
import * as pods from '../pods.js';
import { etcdProcesses, withLive } from '../processes.js';

const PROGRAM = /(^|\/)etcd$/;

/** The kubelet keeps a file for each start of a container, and begins a new one at 10 MB. */
export const RECENT_POD_LOG = 'ls -tr /var/log/pods/*/etcd/*.log | tail -n 2 | while read -r log; do cat "$log"; done';

/** etcd as a kubelet's static pod: kubeadm's, with flags, or OpenShift 3.11's, which sources etcd.conf. */
export const staticPod: MemberPlatform = {
  name: 'static-pod',
  survey: () => pods.POD_SURVEY,

  async detect(survey) {
    const pod = pods.findPod(survey, 'etcd', /\betcd["']?(\s|,|\]|$)/, runsEtcd);
    if (!pod) return undefined;
    const container = containerIn(pod.file);
    const { sourced } = startOf(container);
    await survey.ask(survey.unread(sourced));
    const missing = sourced.find((path) => !survey.file(path));
    if (missing) throw new Damaged(`${pod.file.path} sources ${missing}, which is missing`);
    const files = [...survey.configFiles('manifest', [pod.file.path]), ...survey.configFiles('env', sourced)];
    const settings = settingsIn(files);
    const [indirect] =
      Object.entries(settings).find(
        ([name, value]) => name === 'config-file' || (isAllowedSetting(name) && /\$/.test(value)),
      ) ?? [];
    if (indirect) throw new Unrecognised(`${pod.file.path} gives etcd --${indirect}=${settings[indirect]}`);
    const leaves = leavesOf(settings).flatMap((leaf) => [leaf.cert, leaf.key]);
    pods.checkMounted(pod.file, container, [
      ...unique([dataDirOf(settings), walDirOf(settings)]),
      ...trustFilesOf(settings),
      ...leaves,
      ...sourced,
    ]);
    const process = etcdProcesses(survey).find(
      (each) => !each.unit?.startsWith('etcd') && dataDirOf(each.settings) === dataDirOf(settings),
    );
    const [kubelet = ''] = survey.text('kubelet').split('\0');
    return {
      platform: 'static-pod',
      service: pod.path,
      enabled: pod.enabled,
      // One whose manifest has been parked is on its way out.
      running: process !== undefined && pod.enabled,
      startedAt: process?.startedAt,
      user: 'root',
      needs: kubelet.startsWith('/') ? [kubelet] : [],
      ...withLive(settings, process?.settings, files),
      ...(process && pod.enabled && pod.parked && { restartOwed: true }),
      files,
    };
  },

  settingsOf: settingsIn,
  stagedPath: (file) => (file.syntax === 'manifest' ? pods.parkedPath(file.path) : file.path),
  start: ({ service }) => pods.startPod(service),
  stop: (etcd) => pods.stopPod(etcd.service, pidsOf(etcd), 8),
  disable: ({ service }) => pods.parkPod(service),
  // The kubelet may be pulling the image, or waiting to try again.
  alive: ({ service }) => `${sh`[ -e ${service} ]`} && ${pods.KUBELET_RUNS}`,
  log: () => pods.podLog('etcd'),
  recentLog: () => RECENT_POD_LOG,
};

/** etcd's command line, and the files that a shell sources before it. */
function startOf(container: pods.Container): { args: string[]; sourced: string[] } {
  const args = pods.commandLine(container);
  if (!/(^|\/)(ba|da)?sh$/.test(args[0] ?? '') || !/^-\w*c$/.test(args[1] ?? '')) return { args, sourced: [] };
  const commands = (args[2] ?? '').replace(/\\\n/g, ' ').split(/\n|;|&&/);
  const etcd = commands.find((command) => /^\s*(exec\s+)?(\S*\/)?etcd(\s|$)/.test(command)) ?? '';
  return {
    args: words(etcd.replace(/^\s*exec\s/, ''), "the pod's script"),
    sourced: commands.flatMap((command) => /^\s*(?:source|\.)\s+["']?(\/[^\s"']+)/.exec(command)?.[1] ?? []),
  };
}

export function runsEtcd(container: pods.Container): boolean {
  const { args } = startOf(container);
  return PROGRAM.test(args[0] ?? '') && !args.some((arg) => /etcd-events|^grpc-proxy$|^gateway$/.test(arg));
}

function containerIn(manifest: { path: string; text: string }): pods.Container {
  return pods.specOf(manifest).containers.find(runsEtcd) ?? {};
}

// A variable wins here, so that an edit which would add the flag too, and so stop etcd from starting, is refused.
function settingsIn([manifest, ...sourced]: ConfigFile[]): Settings {
  const container = manifest ? containerIn(manifest) : {};
  const own = [container.env ?? []].flat().map(({ name, value }) => [name, String(value ?? `$(${name})`)]);
  const environment = Object.assign(Object.fromEntries(own), ...sourced.map((file) => parseEnv(file.text)));
  const given = { ...settingsFromArgs(startOf(container).args), ...settingsFromEnv(environment) };
  return withoutEmpty(given);
}

/** The host may run other etcds, so the pod's is told by its data directory. */
function pidsOf({ settings }: Installation): string {
  const dir = settings['data-dir'] ?? '';
  const spellings = [dir, `--data-dir=${dir}`, `ETCD_DATA_DIR=${dir}`].flatMap((each) => ['-e', each]);
  return sh`for comm in $(grep -lxs etcd /proc/[0-9]*/comm); do
  p=$(dirname "$comm")
  ! grep -qszxF ${spellings} "$p/cmdline" "$p/environ" || grep -qs '/etcd[^/]*[.]service' "$p/cgroup" || basename "$p"
done`;
}
