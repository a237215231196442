import type { Settings } from '../../model/facts/facts.js';
import { copyPathOf, REHEARSAL } from '../../model/facts/rehearsal.js';
import { clientUrlsOf, dataDirOf, peerUrlsOf, URL_SETTINGS, urlsOf } from '../../model/facts/settings.js';
import { formatUrl, parseUrl } from '../../model/facts/urls.js';
import { memo } from '../../model/memo.js';

/** Below the ports that Linux gives to outgoing connections. */
const FIRST_SPARE_PORT = 22379;
const PORT = /:(\d+)\/?$/;

export interface Surroundings {
  /** The peer URLs of the members that the copy may ask for the member list. */
  peers: string[][];
  /** How many members that list has. */
  members: number;
  /** The ports that are taken on the host. It is absent where the copy can have the member's own. */
  taken?: number[];
}

export function scratchDirOf(settings: Settings): string {
  return `${dataDirOf(settings)}/${REHEARSAL}`;
}

/**
 * The changes that make a start harmless. etcd gets an empty data directory of its own, and a member list that cannot
 * be the cluster's. It reads its settings, opens its ports, fetches the real list from a peer, and exits at the difference.
 */
export function rehearsalChanges(settings: Settings, { peers, members, taken }: Surroundings): Settings {
  const own = peerUrlsOf(settings);
  const entries = [
    ...own.map((url) => `${settings.name ?? 'default'}=${url}`),
    ...peers.flatMap((urls, i) => urls.map((url) => `${REHEARSAL}-${i + 1}=${url}`)),
  ];
  // No member can listen on port 0, so the list stays wrong whatever becomes of the cluster.
  const { scheme, host } = parseUrl(own[0] ?? '');
  const nobody = formatUrl({ scheme, host, port: 0 });
  entries.push(`${REHEARSAL}=${nobody}`);
  // With equal counts etcd would compare the URLs, and could wait long for a name that no longer resolves.
  if (peers.length + 2 === members) entries.push(`${REHEARSAL}-0=${nobody.replace(/^\w+/, otherScheme)}`);
  return {
    'data-dir': scratchDirOf(settings),
    ...(settings['wal-dir'] && { 'wal-dir': `${scratchDirOf(settings)}/wal` }),
    'initial-advertise-peer-urls': own.join(),
    'initial-cluster': entries.join(),
    'initial-cluster-state': 'existing',
    // etcd takes no member list beside a way to discover one.
    ...Object.fromEntries(Object.keys(settings).flatMap((name) => (name.startsWith('discovery') ? [[name, '']] : []))),
    ...(taken && onSparePorts(settings, taken)),
  };
}

function otherScheme(scheme: string): string {
  return scheme === 'http' ? 'https' : 'http';
}

function onSparePorts(settings: Settings, taken: number[]): Settings {
  const spare = new Map<string, number>();
  const nextFree = (): number => {
    let port = FIRST_SPARE_PORT;
    while (taken.includes(port) || [...spare.values()].includes(port)) port++;
    return port;
  };
  // A Unix socket has no port, and etcd would delete the one that the running member listens on.
  const moved = (url: string): string =>
    PORT.test(url) ? url.replace(PORT, (_, port: string) => `:${memo(spare, port, nextFree)}`) : copyPathOf(url);
  const listeners = URL_SETTINGS.filter((name) => name.startsWith('listen') && urlsOf(settings, name).length > 0);
  return {
    // etcd takes a client listener only together with a URL to advertise.
    ...(!settings['listen-client-urls'] && { 'advertise-client-urls': clientUrlsOf(settings).join() }),
    ...Object.fromEntries(listeners.map((name) => [name, urlsOf(settings, name).map(moved).join()])),
  };
}
