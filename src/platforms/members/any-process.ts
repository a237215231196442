import { isIP } from 'node:net';
import type { DesiredHost } from '../../model/facts/desired.js';
import type { HostFacts, Installation, Settings } from '../../model/facts/facts.js';
import { clientUrlsOf, urlsOf } from '../../model/facts/settings.js';
import { formatUrl, hostOf, isSpecific, isWildcard, onNetwork, parseUrl } from '../../model/facts/urls.js';
import { sh } from '../../remote/quote.js';
import type { MemberPlatform } from '../platform.js';
import { type EtcdProcess, etcdProcesses, unknownLayoutOf } from '../processes.js';
import type { Survey } from '../survey.js';
import { asService, type Container, composeContainers, startingSettings, stoppedService } from './compose.js';
import { settingsOnHost, uneditable } from './uneditable.js';

export const ANY_PROCESS = 'process';

/** Its members are found by `findUneditable`, once no other platform has claimed them. */
export const anyProcess: MemberPlatform = { ...uneditable, name: ANY_PROCESS, detect: async () => undefined };

interface Candidate {
  /** What the inventory may call it. */
  names: (string | undefined)[];
  read(): Promise<Installation | undefined>;
}

/**
 * An etcd that no platform can edit, with as much of its settings as a call to its API takes. Of several on one host,
 * it is the one that the inventory names. `refusal` is why a platform has given it up.
 */
export async function findUneditable(
  survey: Survey,
  host: DesiredHost,
  machine: HostFacts,
  refusal: string | undefined,
): Promise<Installation | undefined> {
  const processes = etcdProcesses(survey);
  const [containers] = await Promise.all([composeContainers(survey), survey.ask(...processes.map(surroundings))]);
  const containerOf = ({ pid }: EtcdProcess): Container | undefined =>
    containers.find(({ Id }) => survey.text('cgroup', pid).includes(Id));
  const running = processes.map((process): Candidate => {
    const container = containerOf(process);
    return {
      names: [process.settings.name, container && asService(container).service],
      read: () => runningEtcd(survey, machine, process, container, refusal),
    };
  });
  const idle = containers.filter((container) => !processes.some((process) => containerOf(process) === container));
  const stopped = idle.flatMap((container): Candidate[] => {
    const settings = startingSettings(container);
    if (!settings) return [];
    return [
      { names: [settings.name, asService(container).service], read: () => stoppedService(survey, container, settings) },
    ];
  });
  // Process IDs change with each start, and the choice must not.
  const byName = (a: Candidate, b: Candidate): number => `${a.names}`.localeCompare(`${b.names}`);
  const all = [...running.sort(byName), ...stopped.sort(byName)];
  const wanted = host.vars.etcd_member_name ?? host.name;
  return (all.find(({ names }) => names.includes(wanted)) ?? all[0])?.read();
}

function surroundings({ pid }: EtcdProcess): string {
  return sh`p=/proc/${pid}
say cgroup ${pid}; cat "$p/cgroup"
[ "$(readlink "$p/ns/mnt")" = "$(readlink /proc/self/ns/mnt)" ] || say own-files ${pid}
[ "$(readlink "$p/ns/net")" = "$(readlink /proc/self/ns/net)" ] || { say own-network ${pid}; grep -B1 '/32 host LOCAL' "$p/net/fib_trie"; }`;
}

async function runningEtcd(
  survey: Survey,
  machine: HostFacts,
  { pid, unit, exe, user, startedAt, settings: given }: EtcdProcess,
  container: Container | undefined,
  refusal: string | undefined,
): Promise<Installation | undefined> {
  const has = (tag: string): boolean => survey.all(tag).some(({ key }) => key === pid);
  // The kernel shows root a container's files under its process, whichever runtime has made it.
  const root = has('own-files') ? `/proc/${pid}/root` : '';
  const settings = await settingsOnHost(survey, given, (path) =>
    path.startsWith('/') ? root + path : `/proc/${pid}/cwd/${path}`,
  );
  if (!settings) return undefined;
  const ownNetwork = has('own-network') || undefined;
  if (ownNetwork) settings['listen-client-urls'] = urlFromHost(settings, survey.text('own-network', pid), machine);
  const reason = refusal ?? unknownLayoutOf({ exe, pid, unit });
  const known = container ? asService(container) : { platform: ANY_PROCESS, service: unit ?? exe };
  return {
    ...known,
    enabled: false,
    running: true,
    startedAt,
    user,
    needs: [],
    settings,
    files: [],
    uneditable: { reason, ...(container && asService(container).uneditable), ownNetwork },
  };
}

/** Where the host reaches a container's client port: across a bridge, or else at the URL that it advertises. */
function urlFromHost(settings: Settings, fibTrie: string, { addresses }: HostFacts): string {
  const own = [...fibTrie.matchAll(/-- ([\d.]+)$/gm)].map(([, ip = '']) => ip).filter(isSpecific);
  const bridged = own.find((ip) => addresses.some((address) => address.ip !== ip && onNetwork(address, ip)));
  const listeners = urlsOf(settings, 'listen-client-urls').map(parseUrl);
  const open = listeners.find(({ host }) => isWildcard(host) || host === bridged || (!isIP(host) && isSpecific(host)));
  if (bridged && open) return formatUrl({ ...open, host: bridged });
  // The container's loopback is not the host's, on which some other etcd may listen.
  const [first = parseUrl('http://localhost:2379')] = listeners;
  const advertised = clientUrlsOf(settings).find((url) => isSpecific(hostOf(url)));
  return advertised ?? formatUrl({ ...first, host: own[0] ?? first.host });
}
