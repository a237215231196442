// Under which names and addresses a member's host may be reached from the operator's machine.

import { lookup, lookupService } from 'node:dns/promises';
import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { shortName } from '../../model/cluster/aliases.js';
import { usableName } from '../../model/cluster/member-name.js';
import type { Connection } from '../../model/connection.js';
import type { Member } from '../../model/facts/facts.js';
import { canonicalHost, hostOf, isSpecific } from '../../model/facts/urls.js';
import { unique } from '../../model/words.js';
import { resolveConfig } from '../../remote/ssh/config.js';

const LOOKUP_MS = 2000;

export interface Way {
  /** What to give SSH. */
  address: string;
  /** The addresses that it leads to, as far as this machine can tell. */
  ips: string[];
}

/** The hosts in a member's URLs. */
export function advertisedBy({ peerUrls, clientUrls }: Member): string[] {
  const hosts = unique([...peerUrls, ...clientUrls].map(hostOf)).filter(isSpecific);
  return hosts.filter((host) => isIP(host) || usableName(host));
}

/**
 * The ways to a member's host, those spelled like `first` before the others, as known_hosts and the SSH config are
 * likely to spell all hosts alike. A member's name is only a label, and may be the name of any machine. So a name
 * that is not in its URLs counts only if it leads to an address that is.
 */
export async function waysTo(member: Member, first: Connection): Promise<Way[]> {
  const wayBy = async (address: string): Promise<Way> => {
    const { hostname } = await resolveConfig({ ...first, address });
    return { address, ips: await addressesOf(hostname) };
  };
  const advertised = advertisedBy(member);
  const ips = (await Promise.all(advertised.map(addressesOf))).flat();
  const domain = isIP(first.address) ? '' : first.address.slice(shortName(first.address).length);
  const known = [member.name, ...advertised, ...(await Promise.all(ips.map(nameOf)))];
  const names = unique(known.map(usableName)).filter((name) => !isIP(name));
  const guesses = unique(names.flatMap((name) => [shortName(name) + domain, name]));

  const ways = await Promise.all(unique([...guesses, ...advertised]).map(wayBy));
  const proven = ways.filter((way) => advertised.includes(way.address) || way.ips.some((ip) => ips.includes(ip)));
  const isAlike = ({ address }: Way): boolean => Boolean(isIP(address)) === Boolean(isIP(first.address));
  return [...proven.filter(isAlike), ...proven.filter((way) => !isAlike(way))];
}

async function addressesOf(host: string): Promise<string[]> {
  const found = await orNothing(lookup(host, { all: true }));
  return (found ?? []).map(({ address }) => canonicalHost(address));
}

async function nameOf(ip: string): Promise<string | undefined> {
  return (await orNothing(lookupService(ip, 0)))?.hostname;
}

function orNothing<T>(answer: Promise<T>): Promise<T | undefined> {
  return Promise.race([answer.catch(() => undefined), sleep(LOOKUP_MS, undefined, { ref: false })]);
}
