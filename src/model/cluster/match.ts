import type { DesiredHost } from '../facts/desired.js';
import { type Facts, type HostFacts, hostFacts, type Member } from '../facts/facts.js';
import { canonicalHost, isSpecific, parseUrl } from '../facts/urls.js';
import { unique } from '../words.js';
import { dataOf, type Membership, pendingId } from './membership.js';

/** Every name and address that means this host. */
export function aliasesOf(host: DesiredHost, facts: HostFacts): string[] {
  const { etcd_ip, etcd_client_ip, etcd_hostname } = host.vars;
  const all = [host.name, facts.hostname, etcd_ip, etcd_client_ip, etcd_hostname, ...facts.knownAs];
  return unique([...all, ...facts.addresses.map((address) => address.ip)])
    .map(canonicalHost)
    .filter(isSpecific);
}

export function shortName(name: string): string {
  return /^[\d.]+$/.test(name) ? name : (name.split('.')[0] ?? name);
}

/** The members that each host may be: by ID, else by peer URL, else by name. More than one is an ambiguity. */
export function matchMembers(hosts: DesiredHost[], facts: Facts, membership: Membership): Map<string, Member[]> {
  const byId = (host: DesiredHost, member: Member): boolean => {
    const data = dataOf(facts, hostFacts(facts, host.name));
    return member.id === pendingId(host.name) || (data?.clusterId === membership.id && data?.memberId === member.id);
  };
  const byUrl = (host: DesiredHost, member: Member): boolean => {
    const aliases = aliasesOf(host, hostFacts(facts, host.name));
    return member.peerUrls.map(parseUrl).some((url) => aliases.includes(url.host));
  };
  const byName = (host: DesiredHost, member: Member): boolean => {
    const { hostname } = hostFacts(facts, host.name);
    const names = unique([host.name, hostname]).flatMap((name) => [name, shortName(name)]);
    return (host.vars.etcd_member_name ? [host.vars.etcd_member_name] : names).includes(member.name);
  };
  const temporary = facts.hosts.flatMap((host) => host.intents).flatMap((i) => ('peerUrl' in i ? [i.peerUrl] : []));
  let free = membership.members.filter((member) => !member.peerUrls.some((url) => temporary.includes(url)));
  const matches = new Map<string, Member[]>();
  for (const fits of [byId, byUrl, byName]) {
    for (const host of hosts.filter((each) => !matches.has(each.name))) {
      const members = free.filter((member) => fits(host, member));
      if (members.length > 0) matches.set(host.name, members);
    }
    const taken = [...matches.values()].flat();
    free = free.filter((member) => !taken.includes(member));
  }
  return matches;
}
