import { perText } from '../memo.js';
import type { Settings } from './facts.js';
import { parseUrl, type Url } from './urls.js';

export const CLIENT_PORT = 2379;
export const PEER_PORT = 2380;

const DEFAULT_URLS = {
  'listen-peer-urls': 'http://localhost:2380',
  'initial-advertise-peer-urls': 'http://localhost:2380',
  'listen-client-urls': 'http://localhost:2379',
  'advertise-client-urls': 'http://localhost:2379',
  'listen-client-http-urls': '',
  'listen-metrics-urls': '',
};

export type UrlSetting = keyof typeof DEFAULT_URLS;
export const URL_SETTINGS = Object.keys(DEFAULT_URLS) as UrlSetting[];

const splitUrls = perText((list) =>
  list
    .split(',')
    .map((url) => url.trim())
    .filter(Boolean),
);

export function urlsOf(settings: Settings, name: UrlSetting): string[] {
  return [...splitUrls(settings[name] || DEFAULT_URLS[name])];
}

export function peerUrlsOf(settings: Settings): string[] {
  return urlsOf(settings, 'initial-advertise-peer-urls');
}

export function clientUrlsOf(settings: Settings): string[] {
  return urlsOf(settings, 'advertise-client-urls');
}

const LISTEN_SETTINGS = URL_SETTINGS.filter((name) => name.startsWith('listen'));

export function listenersOf(settings: Settings): Url[] {
  return LISTEN_SETTINGS.flatMap((name) => urlsOf(settings, name)).map(parseUrl);
}

const withoutFinalSlash = perText((path) => path.replace(/(?<=.)\/+$/, ''));

export function dataDirOf(settings: Settings): string {
  return withoutFinalSlash(settings['data-dir'] || `${settings.name ?? 'default'}.etcd`);
}

export function databaseOf(settings: Settings): string {
  return `${dataDirOf(settings)}/member/snap/db`;
}

/** The setting that names a port's trusted CAs. Before 3.4 it had a second, older name. */
export function trustSetting(settings: Settings, port: 'client' | 'peer'): string | undefined {
  const names = port === 'peer' ? ['peer-trusted-ca-file', 'peer-ca-file'] : ['trusted-ca-file', 'ca-file'];
  return names.find((name) => settings[name]);
}

export function trustFileOf(settings: Settings, port: 'client' | 'peer'): string | undefined {
  const name = trustSetting(settings, port);
  return name && settings[name];
}

/** A certificate and its key. A `spare` lies beside a member's own, for etcdctl or a health check. */
export interface Leaf {
  use: 'server' | 'peer' | 'client' | 'spare';
  cert: string;
  key: string;
}

const LEAF_PAIRS: Leaf[] = [
  { use: 'server', cert: 'cert-file', key: 'key-file' },
  { use: 'peer', cert: 'peer-cert-file', key: 'peer-key-file' },
  { use: 'peer', cert: 'peer-client-cert-file', key: 'peer-client-key-file' },
  { use: 'spare', cert: 'client-cert-file', key: 'client-key-file' },
];

export const LEAF_SETTINGS: string[] = LEAF_PAIRS.flatMap(({ cert, key }) => [cert, key]);

export function leavesOf(settings: Settings): Leaf[] {
  const leaves: Leaf[] = [];
  for (const pair of LEAF_PAIRS) {
    const [cert, key] = [settings[pair.cert], settings[pair.key]];
    if (cert && key) leaves.push({ use: pair.use, cert, key });
  }
  return leaves;
}

export function trustFilesOf(settings: Settings): string[] {
  const files = [trustFileOf(settings, 'client'), trustFileOf(settings, 'peer')];
  return [...new Set(files)].filter((file) => file !== undefined);
}

/** The entries of `initial-cluster`. A member with several peer URLs has one for each. */
export function initialMembers(settings: Settings): { name: string; url: string }[] {
  const entries = settings['initial-cluster']?.matchAll(/([^,=\s]+)\s*=\s*([^,\s]+)/g) ?? [];
  return [...entries].map(([, name = '', url = '']) => ({ name, url }));
}

/** Whether the next start would make this member the only one. These are the spellings of true that etcd takes. */
export function forcesNewCluster(settings: Settings): boolean {
  return /^(1|t|true|yes|on)$/i.test(settings['force-new-cluster'] ?? 'false');
}

const DEFAULT_QUOTA_BYTES = 2 * 1024 ** 3;

/** The size of database at which the member raises NOSPACE. A negative setting turns the quota off. */
export function quotaOf(settings: Settings): number {
  const quota = Number(settings['quota-backend-bytes']) || DEFAULT_QUOTA_BYTES;
  return quota < 0 ? Number.POSITIVE_INFINITY : quota;
}

/** The token and the names that a cluster was founded with. A move changes neither. */
export function foundingOf(settings: Settings): string {
  return [settings['initial-cluster-token'], ...initialMembers(settings).map(({ name }) => name)].join();
}

/** The changes that turn discovery off. etcd refuses it beside the member list that a joiner is given. */
export function withoutDiscovery(settings: Settings): Settings {
  const names = Object.keys(settings).filter((name) => name.startsWith('discovery') && name !== 'discovery-fallback');
  return Object.fromEntries(names.map((name) => [name, '']));
}
