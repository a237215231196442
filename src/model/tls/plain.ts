// Where a cluster still speaks plain HTTP, and the settings that take a member from there to mutual TLS.
import type { Client, HostFacts, Settings } from '../facts/facts.js';
import { trustFileOf, type UrlSetting, urlsOf } from '../facts/settings.js';
import { entryAt, unique } from '../words.js';

export type Port = 'peer' | 'client';

/** What one end of a mutual TLS connection reads. */
export type TlsFiles = Required<Pick<Client, 'caFile' | 'certFile' | 'keyFile'>>;

/** Holds a directory for each member and client that quorate has given its first certificate. */
export const TLS_DIR = '/etc/quorate/tls';

export function tlsFilesIn(dir: string, stem: 'member' | 'client'): TlsFiles {
  return { caFile: `${dir}/ca.crt`, certFile: `${dir}/${stem}.crt`, keyFile: `${dir}/${stem}.key` };
}

export function isPlain(url: string): boolean {
  return url.startsWith('http://');
}

export function isSecure(url: string): boolean {
  return url.startsWith('https://');
}

export function secured(urls: string[]): string[] {
  return unique(urls.map((url) => url.replace(/^http:/, 'https:')));
}

const CLIENT_URLS: UrlSetting[] = ['listen-client-urls', 'advertise-client-urls'];

export function listenersOn(settings: Settings, port: Port): string[] {
  return urlsOf(settings, `listen-${port}-urls`);
}

/** The settings that a port lacks to ask for certificates and to show one. A port that has TLS already keeps its own. */
export function certificateSettings(settings: Settings, port: Port, files: TlsFiles): Settings {
  if (listenersOn(settings, port).some(isSecure)) return {};
  const prefix = port === 'peer' ? 'peer-' : '';
  return differing(settings, {
    ...(!settings[`${prefix}cert-file`] && {
      [`${prefix}cert-file`]: files.certFile,
      [`${prefix}key-file`]: files.keyFile,
    }),
    ...(!trustFileOf(settings, port) && { [`${prefix}trusted-ca-file`]: files.caFile }),
    [`${prefix}client-cert-auth`]: 'true',
  });
}

/** A peer port speaks one protocol, so its URLs change from one start to the next. `peerUrls` are those in the list. */
export function securePeerUrls(settings: Settings, peerUrls: string[]): Settings {
  if (![...peerUrls, ...listenersOn(settings, 'peer')].some(isPlain)) return {};
  const founders = settings['initial-cluster'];
  return differing(settings, {
    'listen-peer-urls': secured(listenersOn(settings, 'peer')).join(),
    'initial-advertise-peer-urls': secured(peerUrls).join(),
    ...(founders && { 'initial-cluster': founders.replaceAll('http://', 'https://').replace(/\s/g, '') }),
  });
}

/**
 * etcd serves both protocols on one client port, if it is given both URLs. The plain ones stay first, so that whoever
 * takes the first URL goes on as before.
 */
export function addSecureClientUrls(settings: Settings): Settings {
  return changeClientUrls(settings, (urls) => unique([...urls, ...secured(urls)]));
}

export function dropPlainClientUrls(settings: Settings): Settings {
  return changeClientUrls(settings, secured);
}

function changeClientUrls(settings: Settings, change: (urls: string[]) => string[]): Settings {
  const changed = (name: UrlSetting): string => change(urlsOf(settings, name)).join();
  if (CLIENT_URLS.every((name) => changed(name) === urlsOf(settings, name).join())) return {};
  // etcd takes a client listener only together with a URL to advertise, so a default is written out too.
  return differing(settings, Object.fromEntries(CLIENT_URLS.map((name) => [name, changed(name)])));
}

function differing(settings: Settings, wanted: Settings): Settings {
  return Object.fromEntries(Object.entries(wanted).filter(([name, value]) => settings[name] !== value));
}

/** Whether an edit takes a client from plain HTTP to TLS. */
export function turnsToTls(client: Client, endpoints: string[] | undefined): boolean {
  return client.endpoints.some(isPlain) && endpoints?.every(isSecure) === true;
}

/** Whether a client's config asks for TLS, and its process has yet to load any CA. */
export function awaitsTls(machine: HostFacts, client: Client): boolean {
  return entryAt(machine.owed[client.name] ?? {}, client.caFile)?.length === 0;
}
