import { BlockList, isIP } from 'node:net';
import { perText } from '../memo.js';
import type { Address } from './facts.js';

export interface Url {
  readonly scheme: string;
  /** Lower case, and without brackets. */
  readonly host: string;
  readonly port: number;
}

export const parseUrl: (text: string) => Url = perText((text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const scheme = url?.protocol.slice(0, -1) ?? '';
  const port = Number(url?.port || (scheme === 'https' ? 443 : 80));
  return { scheme, host: url?.hostname.replace(/^\[|\]$/g, '') ?? '', port };
});

export function hostPort(url: { host: string; port: number }): string {
  return `${url.host.includes(':') ? `[${url.host}]` : url.host}:${url.port}`;
}

export function formatUrl(url: Url): string {
  return `${url.scheme}://${hostPort(url)}`;
}

export function hostOf(url: string): string {
  return parseUrl(url).host;
}

export function sameUrls(a: string[], b: string[]): boolean {
  if (a.length === 1 && b.length === 1 && a[0] === b[0]) return true;
  const canonical = (urls: string[]): string => urls.map(parseUrl).map(formatUrl).sort().join();
  return canonical(a) === canonical(b);
}

/** One spelling for each IPv6 address, and lower case for names. */
export const canonicalHost: (host: string) => string = perText((host) =>
  isIP(host) === 6 ? hostOf(`http://[${host}]`) : host.toLowerCase(),
);

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (host.startsWith('127.') && isIP(host) === 4);
}

export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::';
}

/** Whether listeners on these two addresses would clash on one port. */
export function overlap(a: string, b: string): boolean {
  return a === b || isWildcard(a) || isWildcard(b);
}

/** Names one machine, unlike a loopback or wildcard address. */
export function isSpecific(host: string): boolean {
  return host !== '' && !isLoopback(host) && !isWildcard(host);
}

export function onNetwork(address: Address, ip: string): boolean {
  if (isIP(ip) !== isIP(address.ip)) return false;
  const family = isIP(ip) === 6 ? 'ipv6' : 'ipv4';
  const network = new BlockList();
  network.addSubnet(address.ip, address.prefix, family);
  return network.check(ip, family);
}

/** Where a host reaches one of its own listeners. */
export function dialOwn({ host, port }: { host: string; port: number }): string {
  return hostPort({ host: isWildcard(host) ? '127.0.0.1' : host, port });
}

/** A port as /proc/net/tcp writes it. */
export function kernelPort(port: number): string {
  return port.toString(16).toUpperCase().padStart(4, '0');
}
