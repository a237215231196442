import { isIP } from 'node:net';
import type { DesiredHost } from '../facts/desired.js';
import type { HostFacts, Member, Settings } from '../facts/facts.js';
import { listenersOf, peerUrlsOf, URL_SETTINGS, urlsOf } from '../facts/settings.js';
import {
  canonicalHost,
  formatUrl,
  hostOf,
  isLoopback,
  isSpecific,
  isWildcard,
  onNetwork,
  parseUrl,
} from '../facts/urls.js';
import { unique } from '../words.js';
import { damageTo } from './damage.js';

export function hasAddress(host: HostFacts, ip: string): boolean {
  return host.addresses.some((address) => address.ip === ip);
}

/** The host's own address on the network of any of `others`. Of several there, the one that SSH reached. */
export function addressNear(host: HostFacts, others: string[]): string | undefined {
  const near = host.addresses.filter((address) => others.some((other) => onNetwork(address, other)));
  return (near.find((address) => address.ip === host.reachedAt) ?? near[0])?.ip;
}

/** The address that a host should be a member under, if its config names none that it has. */
export function freshAddress(host: DesiredHost, facts: HostFacts, neighbours: string[]): string | undefined {
  const given = host.vars.etcd_ip && canonicalHost(host.vars.etcd_ip);
  return given || (addressNear(facts, neighbours) ?? facts.reachedAt);
}

/** The address on which a member meets its peers, even if it advertises a DNS name. */
export function peerAddressOf(settings: Settings): string | undefined {
  const hosts = [...peerUrlsOf(settings), ...urlsOf(settings, 'listen-peer-urls')].map(hostOf);
  return hosts.find((host) => isIP(host) && isSpecific(host));
}

/** What must change for an existing member to be at the address where it belongs. */
export interface Relocation {
  renames: Record<string, string>;
  changes: Settings;
  peerUrls: string[];
}

export function relocation(host: DesiredHost, facts: HostFacts, member: Member, others: Member[]): Relocation {
  // A container's addresses are not its host's, so their absence there shows no move.
  if (facts.etcd?.uneditable?.ownNetwork) return { renames: {}, changes: {}, peerUrls: member.peerUrls };
  // What a damaged config says of an address is no sign of a move.
  if (facts.etcd && damageTo(facts.etcd, member)) return { renames: {}, changes: {}, peerUrls: member.peerUrls };
  const settings = facts.etcd?.settings ?? {};
  const neighbours = (urls: 'peerUrls' | 'clientUrls'): string[] => others.flatMap((other) => other[urls].map(hostOf));
  const bound = listenersOf(settings)
    .map((url) => url.host)
    .filter((address) => isIP(address) && isSpecific(address));
  const old = peerAddressOf(settings);
  const renames: Record<string, string> = {};
  // An advertised address that the host never binds may be a NAT's, so only a failure shows that it is gone.
  const translated = old !== undefined && !bound.includes(old) && bound.some((ip) => hasAddress(facts, ip));
  const keeps = old === undefined || hasAddress(facts, old) || translated;
  const address =
    host.vars.etcd_ip || !keeps ? freshAddress(host, facts, unique([...neighbours('peerUrls'), old])) : old;
  if (old && address && address !== old) renames[old] = address;
  for (const ip of bound.filter((each) => each !== old && !hasAddress(facts, each))) {
    const next = host.vars.etcd_client_ip ?? addressNear(facts, [...neighbours('clientUrls'), ip]) ?? address;
    if (next) renames[ip] = canonicalHost(next);
  }

  const changes: Settings = {};
  const local = peerUrlsOf(settings).every((url) => isLoopback(hostOf(url)));
  const listedElsewhere = member.peerUrls.some((url) => isSpecific(hostOf(url)));
  const exposed = local && !listedElsewhere && address && isSpecific(address) ? address : undefined;
  for (const name of exposed || Object.keys(renames).length > 0 ? URL_SETTINGS : []) {
    const isSocket = (url: string): boolean => url.startsWith('unix');
    const sockets = urlsOf(settings, name).filter(isSocket);
    const before = urlsOf(settings, name)
      .filter((url) => !isSocket(url))
      .map(parseUrl);
    let after = before.map((url) => ({ ...url, host: renames[url.host] ?? url.host }));
    if (exposed && !name.includes('metrics') && after.every((url) => isLoopback(url.host))) {
      // Clients on the host itself keep their way in.
      after = [...after.map((url) => ({ ...url, host: exposed })), ...(name === 'listen-client-urls' ? after : [])];
    }
    const text = (urls: typeof before): string =>
      unique(
        urls.map((url) =>
          formatUrl(name.startsWith('listen') && url.host === 'localhost' ? { ...url, host: '127.0.0.1' } : url),
        ),
      ).join();
    if (text(after) !== text(before)) changes[name] = [text(after), ...sockets].join();
  }
  // etcd reads this setting only at its first start, so one that was never set says nothing.
  const configured = peerUrlsOf({ ...settings, ...changes });
  const unset = configured.every((url) => isWildcard(hostOf(url)) || (isLoopback(hostOf(url)) && listedElsewhere));
  return { renames, changes, peerUrls: unset ? member.peerUrls : configured };
}
