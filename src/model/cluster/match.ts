import type { DesiredHost } from '../facts/desired.js';
import { type Facts, hostFacts, type Member } from '../facts/facts.js';
import { parseUrl } from '../facts/urls.js';
import { unique } from '../words.js';
import { aliasesOf, shortName } from './aliases.js';
import { dataOf, pendingId } from './data.js';
import { intents } from './intents.js';
import type { Membership } from './membership.js';

/** The members that each host may be: by ID, else by peer URL, else by name. More than one is an ambiguity. */
export function matchMembers(hosts: DesiredHost[], facts: Facts, membership: Membership): Map<string, Member[]> {
  const byId = (host: DesiredHost, member: Member): boolean => {
    const data = membership.packageDefaults.includes(host.name)
      ? undefined
      : dataOf(facts, hostFacts(facts, host.name));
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
  const temporary = intents(membership, 'temporary-voter').map((intent) => intent.peerUrl);
  let free = membership.members.filter((member) => !member.peerUrls.some((url) => temporary.includes(url)));
  const matches = new Map<string, Member[]>();
  for (const fits of [byId, byUrl, byName]) {
    for (const host of free.length > 0 ? hosts.filter((each) => !matches.has(each.name)) : []) {
      const members = free.filter((member) => fits(host, member));
      if (members.length > 0) matches.set(host.name, members);
    }
    const taken = [...matches.values()].flat();
    free = free.filter((member) => !taken.includes(member));
  }
  return matches;
}
