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

export function urlsOf(settings: Settings, name: UrlSetting): string[] {
  return (settings[name] || DEFAULT_URLS[name])
    .split(',')
    .map((url) => url.trim())
    .filter(Boolean);
}

export function peerUrlsOf(settings: Settings): string[] {
  return urlsOf(settings, 'initial-advertise-peer-urls');
}

export function clientUrlsOf(settings: Settings): string[] {
  return urlsOf(settings, 'advertise-client-urls');
}

export function listenersOf(settings: Settings): Url[] {
  return URL_SETTINGS.filter((name) => name.startsWith('listen')).flatMap((name) =>
    urlsOf(settings, name).map(parseUrl),
  );
}

export function dataDirOf(settings: Settings): string {
  return (settings['data-dir'] || `${settings.name ?? 'default'}.etcd`).replace(/(?<=.)\/+$/, '');
}

export function databaseOf(settings: Settings): string {
  return `${dataDirOf(settings)}/member/snap/db`;
}

/** The setting that names a port's trusted CAs. Before 3.4 it had a second, older name. */
export function trustSetting(settings: Settings, port: 'client' | 'peer'): string | undefined {
  const prefix = port === 'peer' ? 'peer-' : '';
  return [`${prefix}trusted-ca-file`, `${prefix}ca-file`].find((name) => settings[name]);
}

export function trustFileOf(settings: Settings, port: 'client' | 'peer'): string | undefined {
  return settings[trustSetting(settings, port) ?? ''];
}

/** A certificate and its key. A `spare` lies beside a member's own, for etcdctl or a health check. */
export interface Leaf {
  use: 'server' | 'peer' | 'client' | 'spare';
  cert: string;
  key: string;
}

const LEAF_PREFIXES: [string, Leaf['use']][] = [
  ['', 'server'],
  ['peer-', 'peer'],
  ['peer-client-', 'peer'],
  ['client-', 'spare'],
];

export const LEAF_SETTINGS: string[] = LEAF_PREFIXES.flatMap(([prefix]) => [`${prefix}cert-file`, `${prefix}key-file`]);

export function leavesOf(settings: Settings): Leaf[] {
  return LEAF_PREFIXES.flatMap(([prefix, use]) => {
    const cert = settings[`${prefix}cert-file`];
    const key = settings[`${prefix}key-file`];
    return cert && key ? [{ use, cert, key }] : [];
  });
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
